#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// The screen between the library's task grid and a finer one. An observation holds the tasks
/// "ranking", "screen" and "truth".
std::unique_ptr<Experiment> read_resolution(const Settings& study);

}  // namespace residua
