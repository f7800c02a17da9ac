#pragma once

#include "jobs/ranking/experiments/experiment.hpp"

namespace residua {

/// Certified decisions, checked against the same-grid solution and the references. An observation
/// holds the tasks "ranking", "intersection", "truth" and "same_grid".
std::unique_ptr<Experiment> read_certificate(const Settings& study);

}  // namespace residua
