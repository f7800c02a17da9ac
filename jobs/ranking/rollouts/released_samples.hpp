#pragma once

#include "jobs/ranking/rollouts/samples.hpp"

namespace residua {

/// The samples of a file in one of PDEBench's layouts, of which `counts` are the most to use.
///
/// Evaluation takes held-out ones: the last of a diffusion-reaction file, or the first of a flow
/// file. Training takes the first of the others, and validation the last, up to a tenth of them.
/// Planning a split reads its samples once, to identify them. Throws InputError.
std::unique_ptr<SampleSource> released_samples(const Path& path, const PdebenchOptions& options,
                                               const SampleCounts& counts);

}  // namespace residua
