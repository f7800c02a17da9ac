#pragma once
// Ranks that share a run each take every step, so they must compute the same bits.

#include "dispatch/ranks.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

/// Fails as `together` does unless all ranks have the same settings and observations. Collective.
void require_one_job(const Ranks& ranks, const TrainingJob& job);

/// Gives every rank the threads of the one that has fewest. Fails as `together` does unless all
/// have the same kind of processor and device. Collective.
void make_hardware_alike(const Ranks& ranks, at::Device device);

}  // namespace residua
