#pragma once

#include <optional>

#include "io/hdf5_reader.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

/// The summary of a stored training result.
TrainingSummary read_summary(const Hdf5Reader& result);

/// The job's summary if `path` already holds its result, or nothing if the path is free. Throws
/// InputError, naming the difference, rather than let another run or file be replaced.
std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path);

/// A method's counts, from its record under `gates/`.
Value gate_counts(const State& gates);

}  // namespace residua
