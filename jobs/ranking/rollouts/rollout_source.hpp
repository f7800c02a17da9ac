#pragma once

#include "jobs/ranking/library_source.hpp"

namespace residua {

/// Libraries of U-Net rollouts for `physics` = "two_field" or "compressible", one for each seed.
///
/// The data are those of the file `pdebench.data`, or else generated as the table named after the
/// physics says. The networks are the checkpoints `pdebench.models`, which make one library
/// whatever the seeds, or else trained by each strategy. Throws InputError.
LibrarySources read_rollout_sources(const Settings& study, const std::vector<int64_t>& seeds);

}  // namespace residua
