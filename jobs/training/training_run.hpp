#pragma once

#include <optional>

#include "jobs/training/history.hpp"
#include "jobs/training/run_scorer.hpp"
#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"

namespace residua {

/// A job under way: its trainer, watched for divergence, measured at milestones, and saved.
class TrainingRun {
 public:
  /// The job must outlive the run.
  TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
              at::Device device);

  /// Carries on from a result or a checkpoint.
  void resume(const Hdf5Reader& result);
  /// Steps until the job's budget is spent, or until it diverges. After a requested stop it ends
  /// the step, writes the checkpoint and throws Stopped. `checkpoint_seconds` replaces the job's
  /// own.
  void train(const Progress& progress, const std::optional<Path>& checkpoint = std::nullopt,
             std::optional<double> checkpoint_seconds = std::nullopt);

  int64_t steps_done() const { return trainer_.steps_done(); }
  TrainingSummary summary() const;
  void write(const Path& path) const;

 private:
  /// Where the next step lies in the recipe's steps.
  double position() const;
  bool is_finished() const;
  /// Whether the step just taken, at `from`, is one after which the run is measured.
  bool is_milestone(double from) const;
  /// Reads the losses back, and notices divergence.
  void inspect();
  void measure();
  std::string remark(double steps_per_second) const;
  Parameters learned() const;
  Provenance provenance(std::string kind) const;
  void write_checkpoint(const Path& path) const;
  /// What `resume` needs.
  void write_state(ResultWriter& result) const;

  const TrainingJob& job_;
  at::Device device_;
  Trainer trainer_;
  std::optional<RunScorer> scorer_;
  std::optional<double> reference_error_;
  History history_;
  double seconds_ = 0;
  double loss_ = 0;
  std::optional<int64_t> diverged_at_;
  Tensor residuals_;  ///< Once it is finished. Shape: [families].
};

}  // namespace residua
