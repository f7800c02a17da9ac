#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// Three anchors on a library whose last models are made outliers. An observation holds the tasks
/// "ranking" and "truth".
std::unique_ptr<Experiment> read_composition(const Settings& study);

}  // namespace residua
