#pragma once

#include <memory>
#include <optional>
#include <string>

#include "jobs/reference/reference_job.hpp"
#include "jobs/training/data_files.hpp"
#include "jobs/training/training_cost.hpp"
#include "pinn/gauss_newton/recipe.hpp"
#include "pinn/recipe.hpp"

namespace residua {

struct StartingRun;
struct TrainingResult;

/// One training run, fully described and checked. It holds no tensors but its observations, and
/// any networks that it starts from, so it is cheap to make.
class TrainingJob {
 public:
  /// `given` holds the tables of a problem file, with its overrides. Its method is native unless it
  /// names one: `with_best_recipe` names the default. Throws InputError.
  explicit TrainingJob(const Value& given, DataTables tables = {});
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
  /// The file of each [[data]] entry, or an empty path for a table in memory.
  const std::vector<Path>& data_files() const { return data_files_; }
  /// Every file that it reads: a reference's, those of observations, and `train.from`.
  std::vector<Path> input_files() const;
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

  /// The same run, which starts from the networks of one in memory, as with `train.from`. Throws
  /// InputError if they do not fit.
  TrainingJob starting_from(const TrainingResult& run) const;
  /// The native run that stops at the fork, which must not be 0. It is the same for every method,
  /// and an arm that starts from it gives the same bits as one that runs from the beginning.
  TrainingJob prefix() const;
  /// The same run over another number of steps: its schedule, fork and milestones keep their
  /// places.
  TrainingJob stretched(int64_t steps) const;

  /// The job that a stored run's resolved settings describe, as this release reads them, whichever
  /// wrote them. It has this job's observations, which that run must have had. Throws InputError.
  TrainingJob reread(Value stored) const;

  /// Rough seconds on one core.
  double cost(int64_t from_step) const;
  /// The main settings, in one line.
  std::string summary() const;
  /// The [sizes] that are not 1, in one line, which may be empty.
  std::string sizes() const;

 private:
  TrainingJob(const Value& given, DataTables tables, const TrainingJob* other);
  TrainingJob(Value given, const Settings& root, DataTables tables, const TrainingJob* other);
  /// Reads what all methods share.
  void read_reporting(const Settings& train);
  void start_from(std::shared_ptr<const StartingRun> run);
  /// With other settings, and the same tables and start.
  TrainingJob varied(Value given) const;

  Value given_;
  DataTables tables_;
  Problem problem_;
  std::vector<Path> data_files_;
  ReferenceJob reference_;
  std::optional<Recipe> recipe_;
  std::optional<GaussNewtonRecipe> gauss_newton_;
  int64_t score_every_ = 0;
  std::vector<int64_t> headline_;
  double checkpoint_seconds_ = 0;
  Value settings_;
  std::vector<PassShape> passes_;
  StepCosts costs_;
  std::shared_ptr<const StartingRun> start_;
};

}  // namespace residua
