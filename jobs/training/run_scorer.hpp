#pragma once

#include <optional>
#include <vector>

#include "jobs/training/scorer.hpp"
#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"

namespace residua {

/// Relative L2 errors, in float64 on the CPU.
struct RunErrors {
  Tensor headline;   ///< Shape: [].
  Tensor by_score;   ///< Shape: [scores].
  Tensor by_window;  ///< NaN for a window that is not reached, or not scored. Shape: [windows].
};

/// Measures a run against its reference, each window's network on that window's times. A window
/// that the run has not reached counts as predicting zero, so that errors at any two moments cover
/// the same points.
class RunScorer {
 public:
  /// The job must outlive this object. Throws InputError if the reference has no time to score.
  RunScorer(const TrainingJob& job, const GridSolution& reference, at::TensorOptions options);

  RunErrors errors(const Trainer& trainer) { return errors(trainer, last_); }
  RunErrors averaged_errors(const Trainer& trainer) { return errors(trainer, averaged_); }

 private:
  /// One of a window's two sets of parameters, with the gaps of the windows that are finished.
  struct Track {
    Tensor Trainer::Finished::* parameters;
    std::vector<Tensor> finished_gaps{};
  };

  RunErrors errors(const Trainer& trainer, Track& track) const;
  Tensor squared_gaps(int64_t window, const Tensor& theta) const;

  const TrainingJob& job_;
  std::vector<std::optional<Scorer>> scorers_;  ///< By window; absent where it has no times.
  Tensor sizes_;                                ///< Shape: [windows, scores].
  Track last_{&Trainer::Finished::parameters};
  Track averaged_{&Trainer::Finished::averaged_parameters};
};

}  // namespace residua
