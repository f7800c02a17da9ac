#pragma once
// The tasks that make a library of trained models.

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
/// public format, each case's `stratum` [C].
Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs);

}  // namespace residua
