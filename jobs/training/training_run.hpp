#pragma once

#include <optional>

#include "jobs/training/history.hpp"
#include "jobs/training/scorer.hpp"
#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"

namespace residua {

/// A job under way: its trainer, watched for divergence and measured at milestones.
class TrainingRun {
 public:
  /// The job must outlive the run.
  TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
              at::Device device);

  void resume(const Hdf5Reader& result);
  /// Steps until the job's last step, or until it diverges.
  void train(const Progress& progress);

  TrainingSummary summary() const;
  void write(const Path& path) const;

 private:
  /// Reads the losses back, and notices divergence.
  void inspect();
  void measure();

  const TrainingJob& job_;
  at::Device device_;
  Trainer trainer_;
  std::optional<Scorer> scorer_;
  History history_;
  double seconds_ = 0;
  double loss_ = 0;
  std::optional<int64_t> diverged_at_;
};

}  // namespace residua
