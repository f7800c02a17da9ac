#pragma once

#include "io/hdf5_reader.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

enum class ResumeCompatibility {
  same,
  /// It has another budget, but every step that it has taken is one that the job would take.
  shorter,
};

/// Whether the run in a result or a checkpoint is the job, or a shorter run of it. Both are
/// resolved by this release, and compared in canonical form. Throws InputError, naming the
/// difference, if it is neither.
ResumeCompatibility require_same_or_shorter(const TrainingJob& job, const Hdf5Reader& stored);

}  // namespace residua
