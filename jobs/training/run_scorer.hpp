#pragma once

#include <vector>

#include "jobs/training/training_job.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// Relative L2 errors, |prediction - reference| / |reference|, in float64 on the CPU. A free
/// constant is taken out of both.
struct RunErrors {
  Tensor headline;   ///< Shape: [].
  Tensor by_score;   ///< Shape: [scores].
  Tensor by_window;  ///< NaN for a window in which the reference has no time. Shape: [windows].
};

/// Measures a run against its reference, each window's network on that window's times. Times that
/// the run has not reached count as predicting zero, so that errors at any two moments cover the
/// same points.
class RunScorer {
 public:
  /// The job must outlive this object. Throws InputError if the reference has no time to score.
  RunScorer(const TrainingJob& job, const GridSolution& reference);

  /// A window is measured again only if its parameters are another tensor.
  RunErrors errors(const std::vector<TrainedWindow>& windows);

 private:
  /// |prediction - reference|^2 and |reference|^2 of each score, on some of the times.
  struct Measured {
    Tensor theta{};
    Tensor rows{};
    Tensor gaps{};
    Tensor sizes{};
  };

  Measured measure(const TrainedWindow& window, const Tensor& rows) const;

  const TrainingJob& job_;
  GridSolution reference_;  ///< At the times that are scored.
  Tensor sizes_;            ///< Shape: [scores].
  std::vector<Measured> measured_;
};

}  // namespace residua
