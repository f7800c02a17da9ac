#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// One model chosen from each panel of unlabelled inputs, and judged on the library's own inputs.
/// An observation holds a panel's task "ranking", or else the task "truth" of some of those inputs.
std::unique_ptr<Experiment> read_panels(const Settings& study);

}  // namespace residua
