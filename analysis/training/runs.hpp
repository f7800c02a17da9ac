#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/results/observations.hpp"

namespace residua {

/// The figures in a training result, by their names there.
inline const std::vector<std::string> training_figures = {"steps",
                                                          "rel_l2",
                                                          "rel_l2_averaged",
                                                          "estimated_error",
                                                          "timing/seconds",
                                                          "timing/ms_per_step",
                                                          "gates/attempted",
                                                          "gates/certified",
                                                          "gates/triggered",
                                                          "gates/proposed",
                                                          "gates/accepted",
                                                          "gates/at_bound",
                                                          "gates/audit_rejected"};

/// A run, or a comparison of two.
struct ObservedRun {
  const Observation* observation;
  /// A run's `training_figures`, `fork` and `reference_error`, or a comparison's `points_won` and
  /// `slices_won`.
  std::map<std::string, double> figures{};
  /// An entry for each milestone, by the names under `history/`, and `seconds`; and one for each
  /// audit in `audit_resolution`.
  std::map<std::string, std::vector<double>> history{};
  /// Its device and threads, if it is a finished run.
  std::string hardware{};
  /// Empty unless it is a finished run that has one.
  std::string verdict{};

  TaskState state() const { return observation->state; }
  /// NaN unless the run is done and has that figure.
  double figure(const std::string& name) const;
  /// Empty unless the run is done and has that history.
  std::vector<double> series(const std::string& name) const;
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

  /// What was planned beside the arms in one role: "stretched" baselines, or "wins".
  std::vector<const ObservedRun*> companions(const std::string& role) const;
  bool has_beside(const ObservedRun& arm, const std::string& role) const;
  /// Throws std::out_of_range if the arm has none in that role.
  const ObservedRun& beside(const ObservedRun& arm, const std::string& role) const;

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
  /// In the study's order, and by their role and their arm's task.
  std::vector<ObservedRun> companions_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_arm_;
};

}  // namespace residua
