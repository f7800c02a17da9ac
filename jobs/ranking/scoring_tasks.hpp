#pragma once
// Scores and true losses are separate tasks, and no ranking needs a reference, so a score cannot
// have seen the solution. Only the analysis reads both.

#include <variant>

#include "jobs/ranking/benchmark.hpp"
#include "jobs/study/task.hpp"
#include "rank/shared_response.hpp"

namespace residua {

/// A library to be ranked: a user's file, or the result of a task.
struct LibrarySource {
  std::string name{};
  std::variant<Path, TaskIndex> file{};
};

/// Writes the ranking of some cases, laid out as by `rank_library`.
Task ranking_task(const LibrarySource& library, CaseRange range, const Anchor& anchor);

/// Solves some cases of one stratum at both refinements. Writes `coarse` and `fine` [C, task].
Task reference_task(const SharedBenchmark& benchmark, CaseRange range);

/// Writes every candidate's loss against each reference: `coarse` and `fine` [C, N].
Task truth_task(const LibrarySource& library, CaseRange range, TaskIndex reference);

}  // namespace residua
