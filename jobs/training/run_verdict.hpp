#pragma once
// What a run says of its own error, as part of its summary and of its result file.

#include "io/result_file.hpp"
#include "jobs/training/training_job.hpp"
#include "jobs/training/training_result.hpp"
#include "pinn/assessment/assessment.hpp"

namespace residua {

/// Fills in the estimated error, the verdict with its warnings, and the parameters' errors. The
/// summary must have its `ending`.
void add_verdict(const Problem& problem, const std::vector<TrainedWindow>& windows,
                 const Assessment& assessment, TrainingSummary& summary);

/// The same for a run that diverged, which has no estimate.
void add_divergence_verdict(const TrainingJob& job, TrainingSummary& summary);

/// Whether its settings say how long it trains.
bool has_given_budget(const TrainingJob& job);

/// Whether the run is a failure to whoever asked for it: it diverged, or its verdict is `failed`
/// and neither a budget nor a tolerance of theirs cut it short.
bool counts_as_failure(const TrainingJob& job, const TrainingSummary& summary);

void write_verdict(ResultWriter& file, const TrainingSummary& summary);
/// A result that has none leaves the summary as it is.
void read_verdict(const Hdf5Reader& file, TrainingSummary& summary);

}  // namespace residua
