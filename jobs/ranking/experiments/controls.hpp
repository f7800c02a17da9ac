#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// The shared response beside its baselines, and beside partial, reversed and shuffled corrections.
/// An observation holds the tasks "ranking", "controls", "truth" and "errors", or else "timing".
std::unique_ptr<Experiment> read_controls(const Settings& study);

}  // namespace residua
