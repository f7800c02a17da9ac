#pragma once
// The tasks that make a library of trained neural operators, and its references.

#include "jobs/ranking/benchmark.hpp"
#include "jobs/study/task.hpp"

namespace residua {

/// Solves the training and validation cases on the task grid. Writes `channels` and `targets`
/// under `training/` and `validation/`.
Task examples_task(const SharedBenchmark& benchmark);

/// Trains one network, from `examples`. Writes `loss` [epochs], and `epoch_E/weights` and
/// `epoch_E/validation_loss` for each saved epoch.
Task run_task(const SharedBenchmark& benchmark, int64_t seed, int64_t run, TaskIndex examples);

/// Writes a library file, with the predictions of every checkpoint of `runs` and, beside the
/// public format, each case's `stratum` [C]. Each model's `validation_loss` is its mean task loss.
Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs);

/// The same for other cases than those with references, and without validation losses.
Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs,
                  const CaseSet& cases);

/// Solves some cases of one stratum at both resolutions. Writes `coarse` and `fine` [C, task], and
/// `with_states` the finer one's `states` [C, state].
Task reference_task(const SharedBenchmark& benchmark, CaseRange range, bool with_states = false);

/// Solves the first cases of a stratum by `second_reference`. Writes `tasks` [C, task].
Task second_reference_task(const SharedBenchmark& benchmark, CaseRange range);

}  // namespace residua
