#pragma once

#include "io/hdf5_reader.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

enum class ResumeCompatibility {
  same,
  /// It has another budget, but every step that it has taken is one that the job would take.
  shorter,
};

/// How the run in a result or a checkpoint stands to a job. Throws InputError, naming the
/// difference, if it is neither.
ResumeCompatibility require_same_or_shorter(const TrainingJob& job, const Hdf5Reader& stored);

}  // namespace residua
