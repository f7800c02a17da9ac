#pragma once
// Scores and true losses are separate tasks, and no ranking needs a reference, so a score cannot
// have seen the solution. Only the analysis reads both.

#include "jobs/ranking/benchmark.hpp"
#include "jobs/study/task.hpp"
#include "rank/shared_response.hpp"

namespace residua {

/// A library that is the result of a task.
struct TrainedLibrary {
  std::string name{};
  TaskIndex task = 0;
};

/// Writes the ranking of some cases, laid out as by `rank_library`.
Task ranking_task(const TrainedLibrary& library, CaseRange range, const Anchor& anchor);

/// The same for a user's file. The task's identity holds the library's settings and the checksum of
/// these cases, and it fails if it finds others when it runs.
Task ranking_task(const std::string& name, const LibraryFile& library, CaseRange range,
                  const Anchor& anchor);

/// Solves some cases of one stratum at both refinements. Writes `coarse` and `fine` [C, task].
Task reference_task(const SharedBenchmark& benchmark, CaseRange range);

/// Writes every candidate's loss against each reference: `coarse` and `fine` [C, N].
Task truth_task(const TrainedLibrary& library, CaseRange range, TaskIndex reference);

}  // namespace residua
