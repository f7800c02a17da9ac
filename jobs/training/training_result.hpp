#pragma once
// What training gives, as values. run_file.hpp stores and reads them.

#include <optional>
#include <string>
#include <vector>

#include "core/state.hpp"
#include "core/value.hpp"
#include "jobs/training/history.hpp"

namespace residua {

/// How a run ended.
struct TrainingSummary {
  bool diverged = false;
  std::string cause{};  ///< Of divergence.
  int64_t steps = 0;
  /// Absent without a reference, and after divergence.
  std::optional<double> rel_l2{};
  std::optional<double> rel_l2_averaged{};
  /// Spent in steps, without references and scoring.
  double seconds = 0;
  /// Over the steps after the fork, if there are any.
  double ms_per_step = 0;
  std::string parameter_hash{};
  /// The method's counts by name, from "attempted" to "accepted". Zero where it has no gates.
  Value gates{};
  /// Where `rel_l2` is present: the error of each score by name, and of each trained window if
  /// there are windows. The reference's own estimated error, if it has one.
  Value rel_l2_by_score = Value::Table{};
  std::vector<double> rel_l2_by_window{};
  std::optional<double> reference_error{};
  /// The learned parameters' values by name.
  Value parameters = Value::Table{};
  /// Each family's RMS residual by name, as `unseen_residuals` gives it. Empty after divergence,
  /// and for a run that was stored without them.
  Value residuals = Value::Table{};
  /// Of Gauss-Newton alone: why it ended, and the weights of each window's network.
  std::string ending{};
  std::vector<int64_t> window_sizes{};
  /// The worst score's error, relative to its variation, found without a reference. Absent after
  /// divergence.
  std::optional<double> estimated_error{};
  /// "converged", "doubtful" or "failed", and its causes, each with a second line that holds a
  /// remedy. Empty for a run that was stored without them.
  std::string verdict{};
  std::vector<std::string> warnings{};
  /// The learned parameters' standard errors by name, infinite where the data cannot determine one,
  /// and their correlations by two names.
  Value parameter_errors = Value::Table{};
  Value parameter_correlations = Value::Table{};
  /// Spent on estimates. Those between Gauss-Newton's passes count in `seconds` too.
  double estimate_seconds = 0;

  std::string status() const { return diverged ? "diverged" : "done"; }
  /// Whether the error is within ten times the reference's own, and so partly measures that.
  bool nears_reference_error() const {
    return rel_l2 && reference_error && *rel_l2 < 10 * *reference_error;
  }
};

/// A run between two steps: all that it takes to carry on bit for bit.
struct TrainingSnapshot {
  State state{};
  History history{};
  /// Spent in steps.
  double seconds = 0;
  /// Whether the run was under way, and not at its end.
  bool is_checkpoint = false;

  int64_t steps() const { return state.count("steps"); }
};

/// A run that has ended, by finishing or by diverging.
struct TrainingResult {
  /// Resolved.
  Value settings{};
  at::Device device = at::kCPU;
  TrainingSummary summary{};
  /// The columns of the history's series by family and by score.
  std::vector<std::string> family_names{};
  std::vector<std::string> score_names{};
  History history{};
  /// The networks and, unless the method is Gauss-Newton, what a longer run carries on from.
  State state{};
  /// What the method recorded of its steps, in groups such as `gates/` and `polish/`.
  State method_record{};
  /// As `fitted_observations` gives them. Empty after divergence.
  State observations{};

  /// Where a longer run starts.
  TrainingSnapshot end() const {
    return {.state = state, .history = history, .seconds = summary.seconds};
  }
};

/// A table of numbers. Shape: [names].
Value by_name(const std::vector<std::string>& names, const Tensor& numbers);

/// A method's counts, from the group `gates` of its record.
Value gate_counts(const State& gates);

}  // namespace residua
