#pragma once

#include <string>

#include "equation/problem.hpp"
#include "jobs/training/training_result.hpp"

namespace residua {

/// What `train` prints on stdout, with and without --json.
Value run_as_json(const TrainingSummary& run);
std::string run_as_text(const TrainingSummary& run, const Problem& problem);

}  // namespace residua
