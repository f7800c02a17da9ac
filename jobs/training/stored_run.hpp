#pragma once

#include <optional>

#include "io/hdf5_reader.hpp"
#include "io/output_path.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

/// The summary of a stored training result.
TrainingSummary read_summary(const Hdf5Reader& result);

/// The job's summary, if `path` already holds its result.
std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path);

/// Where a run whose result goes to `out` keeps its checkpoint.
Path checkpoint_beside(const Path& out);

/// Whether the job can carry on from this file, which may be absent, torn or foreign.
bool is_checkpoint_of(const TrainingJob& job, const Path& path);

/// What an unfinished job carries on from: the checkpoint beside `out`, or else the shorter run in
/// `out`, or nothing. Unless `out` is forced, it throws InputError, naming the difference, rather
/// than let another run or file be replaced in either place.
std::optional<Path> starting_point(const TrainingJob& job, const Output& out);

/// A table of numbers. Shape: [names].
Value by_name(const std::vector<std::string>& names, const Tensor& numbers);

/// A method's counts, from its record under `gates/`.
Value gate_counts(const State& gates);

}  // namespace residua
