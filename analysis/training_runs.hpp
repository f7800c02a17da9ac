#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/observations.hpp"

namespace residua {

/// The figures in a training result, by their names there.
inline const std::vector<std::string> training_figures = {
    "steps",           "rel_l2",          "rel_l2_averaged", "timing/seconds", "timing/ms_per_step",
    "gates/attempted", "gates/certified", "gates/triggered", "gates/proposed", "gates/accepted"};

struct ObservedRun {
  const Observation* observation;
  std::map<std::string, double> figures{};

  TaskState state() const { return observation->state; }
  /// NaN unless the run is done and has that figure.
  double figure(const std::string& name) const;
};

/// A value for each of some axes.
using Point = std::vector<std::string>;

/// The runs of a training study, which fill the product of its axes and seeds. It refers to the
/// study, which must outlive it.
class TrainingRuns {
 public:
  explicit TrainingRuns(const StudyResults& study);

  /// Those of the grid; the seed is not among them.
  const std::vector<std::string>& axes() const { return axes_; }
  const std::vector<ObservedRun>& all() const { return runs_; }

  /// The product of these axes, in the study's order. No axes give one empty point.
  std::vector<Point> points(const std::vector<std::string>& axes) const;

  /// One run per seed, where `first_axes` are at `first` and `second_axes` at `second`. Any other
  /// axis must have a single value.
  std::vector<const ObservedRun*> at(const std::vector<std::string>& first_axes, const Point& first,
                                     const std::vector<std::string>& second_axes = {},
                                     const Point& second = {}) const;

 private:
  std::vector<std::string> axes_;
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<ObservedRun> runs_;
  std::map<Point, std::vector<std::size_t>> by_cell_;
};

}  // namespace residua
