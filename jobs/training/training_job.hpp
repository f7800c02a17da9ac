#pragma once

#include <optional>
#include <string>

#include "core/progress.hpp"
#include "jobs/reference/reference_job.hpp"
#include "pinn/recipe.hpp"

namespace residua {

struct TrainingFiles {
  Path out{};
  /// A prefix's result, to carry on from.
  std::optional<Path> start{};
  /// What ReferenceJob::write wrote. Without it the run is not scored.
  std::optional<Path> reference{};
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

  std::string status() const { return diverged ? "diverged" : "done"; }
};

/// One training run, fully described and checked. It holds no tensors, so it is cheap to make.
class TrainingJob {
 public:
  /// `given` is a whole problem file with its overrides. Throws InputError.
  explicit TrainingJob(const Value& given);

  /// Resolved: everything that bears on the result, and nothing else.
  const Value& settings() const { return settings_; }
  const Problem& problem() const { return problem_; }
  const Recipe& recipe() const { return recipe_; }
  const ReferenceJob& reference() const { return reference_; }
  int64_t steps() const { return recipe_.steps; }
  int64_t fork_step() const { return recipe_.fork; }
  /// Errors are measured at the multiples of this, at the fork, and at the end.
  int64_t score_every() const { return score_every_; }

  /// The native run that stops at the fork, which must not be 0. It is the same for every method,
  /// and an arm that starts from it gives the same bits as one that runs from the beginning.
  TrainingJob prefix() const;

  /// Rough seconds on one core.
  double cost(int64_t from_step) const;
  /// The main settings, in one line.
  std::string summary() const;

  /// Trains, and writes the result, also of a run that diverged.
  TrainingSummary run(const TrainingFiles& files, at::Device device,
                      const Progress& progress) const;

 private:
  TrainingJob(Value given, const Settings& root);

  Value given_;
  Problem problem_;
  ReferenceJob reference_;
  Recipe recipe_;
  int64_t score_every_;
  Value settings_;
};

}  // namespace residua
