#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// The ten objectives, rescored from the corrected state and judged by whole solutions. An
/// observation holds the tasks "ranking", "medoid", "truth" and "objectives".
std::unique_ptr<Experiment> read_objectives(const Settings& study);

}  // namespace residua
