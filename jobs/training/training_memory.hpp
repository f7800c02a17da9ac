#pragma once

#include "jobs/training/training_job.hpp"

namespace residua {

/// Roughly the bytes that a job takes on a CPU, beside the program itself.
double training_memory(const TrainingJob& job);

/// The part of those that its reference takes, which stays on the host.
double reference_memory(const TrainingJob& job);

/// Throws InputError, naming the settings that take the most, if this process cannot have them.
void require_memory_for(const TrainingJob& job);

}  // namespace residua
