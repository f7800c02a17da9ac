#pragma once

#include <string>

#include "jobs/training/training_job.hpp"

namespace residua {

/// Throws the InputError that a job's run would, if its problem has jumps or narrow data that its
/// method cannot follow. The error names `file`.
void require_trainable(const TrainingJob& job, const std::string& file);

}  // namespace residua
