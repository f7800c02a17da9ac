#pragma once

#include <optional>
#include <string>

#include "core/progress.hpp"
#include "jobs/reference/reference_job.hpp"
#include "pinn/gauss_newton/recipe.hpp"
#include "pinn/recipe.hpp"

namespace residua {

struct TrainingFiles {
  Path out{};
  /// A prefix's result, to carry on from.
  std::optional<Path> start{};
  /// What ReferenceJob::write wrote. Without it the run is not scored.
  std::optional<Path> reference{};
  /// Carried on from, if it is a checkpoint of this job, and rewritten as the run goes on.
  std::optional<Path> checkpoint{};
  /// In place of the job's own.
  std::optional<double> checkpoint_seconds{};
};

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
  /// Of Gauss-Newton alone: why it ended, what it takes its error to be, and the weights of each
  /// window's network.
  std::string ending{};
  std::optional<double> estimated_error{};
  std::vector<int64_t> window_sizes{};

  std::string status() const { return diverged ? "diverged" : "done"; }
  /// Whether the error is within ten times the reference's own, and so partly measures that.
  bool nears_reference_error() const {
    return rel_l2 && reference_error && *rel_l2 < 10 * *reference_error;
  }
};

/// One training run, fully described and checked. It holds no tensors but its observations, so
/// it is cheap to make.
class TrainingJob {
 public:
  /// `given` is a whole problem file with its overrides. Throws InputError.
  explicit TrainingJob(const Value& given);
  /// The same, but quicker, where `given` has the problem, reference and sizes of `other`.
  TrainingJob(const Value& given, const TrainingJob& other);

  /// Resolved: everything that bears on the result, and nothing else.
  const Value& settings() const { return settings_; }
  const Problem& problem() const { return problem_; }
  /// Present if that is the method. There is then no `recipe`, fork or prefix.
  const std::optional<GaussNewtonRecipe>& gauss_newton() const { return gauss_newton_; }
  const Recipe& recipe() const { return recipe_.value(); }
  const Schedule& schedule() const { return recipe_ ? recipe_->schedule : gauss_newton_->schedule; }
  int64_t seed() const { return recipe_ ? recipe_->seed : gauss_newton_->seed; }
  const ReferenceJob& reference() const { return reference_; }
  /// The file of each [[data]] entry.
  const std::vector<Path>& data_files() const { return data_files_; }
  /// 0 for Gauss-Newton without a budget of steps.
  int64_t steps() const {
    return recipe_ ? recipe_->stop.value_or(recipe_->steps) : gauss_newton_->steps.value_or(0);
  }
  int64_t fork_step() const { return recipe_ ? recipe_->fork : 0; }
  /// Errors are measured at the multiples of this, at the fork, and at the end of each stage. 0
  /// leaves it to Gauss-Newton.
  int64_t score_every() const { return score_every_; }
  /// The scores that are stacked in `rel_l2`, by their index.
  const std::vector<int64_t>& headline() const { return headline_; }
  /// The time between checkpoints.
  double checkpoint_seconds() const { return checkpoint_seconds_; }
  /// Whether this key of [train] was written, and is no default.
  bool was_given(const std::string& key) const { return given_.find("train." + key) != nullptr; }

  /// What was given, but has no effect with Gauss-Newton.
  std::vector<std::string> unused_keys() const;

  /// The native run that stops at the fork, which must not be 0. It is the same for every method,
  /// and an arm that starts from it gives the same bits as one that runs from the beginning.
  TrainingJob prefix() const;
  /// The same run over another number of steps: its schedule, fork and milestones keep their
  /// places.
  TrainingJob stretched(int64_t steps) const;

  /// Rough seconds on one core.
  double cost(int64_t from_step) const;
  /// The main settings, in one line.
  std::string summary() const;
  /// The [sizes] that are not 1, in one line, which may be empty.
  std::string sizes() const;

  /// Trains, and writes the result, also of a run that diverged.
  TrainingSummary run(const TrainingFiles& files, at::Device device,
                      const Progress& progress) const;

 private:
  TrainingJob(Value given, const Settings& root, const TrainingJob* other);
  TrainingJob(const Value& given, const TrainingJob* other);
  /// Reads what all methods share.
  void read_reporting(const Settings& train);

  Value given_;
  Problem problem_;
  std::vector<Path> data_files_;
  ReferenceJob reference_;
  std::optional<Recipe> recipe_;
  std::optional<GaussNewtonRecipe> gauss_newton_;
  int64_t score_every_ = 0;
  std::vector<int64_t> headline_;
  double checkpoint_seconds_ = 0;
  Value settings_;
};

}  // namespace residua
