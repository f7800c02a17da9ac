#pragma once
// What the tables of a training study share: their labels, and runs beside their baselines.

#include <string>
#include <vector>

#include "analysis/report/table.hpp"
#include "analysis/statistics/geometric_mean.hpp"
#include "analysis/training/runs.hpp"

namespace residua {

using AxisNames = std::vector<std::string>;
/// One for each seed.
using SeedRuns = std::vector<const ObservedRun*>;

/// With fewer seeds, an interval leans on their figures being about log-normal.
inline constexpr std::size_t enough_seeds = 10;

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second);

/// The start of a row.
std::vector<Entry> labels(const Point& first, const Point& second = {});

/// "oracle", or "train.lr 0.001": a number or a switch means nothing without its axis.
std::string name_of(const AxisNames& axes, const Point& point);

/// The geometric mean. Every figure has the same stream, so that none depends on what else the
/// report holds.
Estimate mean_of(const SeedGrid& figures);

/// A mean with its interval, or with the seeds themselves where they are too few for one.
Entry mean_entry(const Estimate& mean, const SeedGrid& figures, Digits digits);

std::vector<double> figures_of(const SeedRuns& runs, const std::string& name);

/// A gate's count, summed over the runs that are done.
double gate_total(const SeedRuns& runs, const std::string& gate);
/// That count as a share of the steps on which the method ran, beside the runs that it lacks.
Entry gate_rate(const SeedRuns& runs, const std::string& gate);
/// Whether any run that is done passed through gates.
bool has_gates(const TrainingRuns& runs);

/// The entry, beside a count of those runs that are not done.
Entry with_shortfall(Entry entry, const SeedRuns& runs);

/// An arm's runs beside the baseline's, seed by seed, in one configuration.
struct RunPairs {
  SeedRuns arm;
  SeedRuns baseline;

  std::vector<double> ratios(const std::string& name) const;
  /// The seeds on which only the arm diverged, less those on which only the baseline did.
  int excess_divergence() const;
  /// The geometric mean of the ratios of rel-L2.
  double error_ratio() const;
  /// "improve", "match", "degrade", or "-" if no pair is finished.
  std::string outcome() const;
};

/// Both sides of every pair.
SeedRuns runs_in(const std::vector<RunPairs>& configurations);
SeedGrid ratio_grid(const std::vector<RunPairs>& configurations, const std::string& name);
/// The mean ratio, beside the runs of either side that it lacks.
Entry ratio_entry(const std::vector<RunPairs>& configurations, const std::string& name);

/// A study's runs as arms against a baseline. The axes of the baseline tell arms apart; the others
/// tell configurations apart. It refers to the runs, which must outlive it.
class ArmComparison {
 public:
  /// `shown` holds every axis that varies, and `baseline` a value for some of them.
  ArmComparison(const TrainingRuns& runs, AxisNames shown, const Value& baseline);

  const TrainingRuns& runs() const { return runs_; }
  const AxisNames& arm_axes() const { return arm_axes_; }
  const AxisNames& configuration_axes() const { return configuration_axes_; }
  /// "over native".
  std::string over() const { return "over " + name_of(arm_axes_, base_); }

  /// The baseline is not among them.
  std::vector<Point> arms() const;
  /// The arm's pairs in each configuration where `axes` are at `point`. Configurations with the
  /// same tasks, which differ on an axis that has no effect on them, count once.
  std::vector<RunPairs> pairs(const Point& arm, const AxisNames& axes = {},
                              const Point& point = {}) const;

 private:
  const TrainingRuns& runs_;
  AxisNames configuration_axes_;
  AxisNames arm_axes_;
  Point base_;
};

}  // namespace residua
