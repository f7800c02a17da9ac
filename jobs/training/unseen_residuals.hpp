#pragma once

#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"

namespace residua {

/// Each family's RMS residual as the problem writes it, without weights or sizes, on random points
/// from a stream that training never draws from. A data family has no points but its observations.
/// Windows are pooled, as far as the run has come, and the first alone has initial families.
/// Shape: [families], float64, on the CPU.
Tensor unseen_residuals(const TrainingJob& job, const Trainer& trainer);

}  // namespace residua
