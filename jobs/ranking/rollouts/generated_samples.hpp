#pragma once

#include "jobs/ranking/rollouts/samples.hpp"
#include "jobs/ranking/rollouts/simulation.hpp"

namespace residua {

/// Samples that tasks simulate and store in PDEBench's layouts, `per_task` to a file. Each depends
/// on the seed, its split and its index alone. `settings` are all that fix the simulation.
std::unique_ptr<SampleSource> generated_samples(Simulation simulation, Value settings,
                                                const SampleCounts& counts);

}  // namespace residua
