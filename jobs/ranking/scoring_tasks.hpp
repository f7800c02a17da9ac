#pragma once
// Scores and true losses are separate tasks, and no ranking needs a reference, so a score cannot
// have seen the solution. Only tasks that judge, and the analysis, read both.

#include "io/result_file.hpp"
#include "jobs/ranking/library_source.hpp"
#include "jobs/ranking/library_tasks.hpp"
#include "rank/rank_case.hpp"

namespace residua {

/// The start of any task on some cases of a library, which is its first need: its kind, range,
/// label and cost.
Task task_on(const PlannedLibrary& library, CaseRange range, const std::string& kind,
             double solves_per_case);

/// Marks a result as diverged if any of its cases failed.
void mark_failures(int64_t failed, CaseRange range, ResultWriter& out);

/// Writes the ranking of some cases, laid out as by `write_outcomes`.
Task ranking_task(const PlannedLibrary& library, CaseRange range, const RankOptions& options);

/// The same for a user's file. The task's identity holds the library's settings and the checksum of
/// these cases, and it fails if it finds others when it runs.
Task ranking_task(const std::string& name, const LibraryFile& library, CaseRange range,
                  const RankOptions& options);

/// Writes every candidate's loss against each reference: `coarse` and `fine` [C, N].
Task truth_task(const PlannedLibrary& library, CaseRange range, TaskIndex reference);

/// On the first cases, which `second` has solved too, writes every candidate's `losses` against
/// that solution [C, N], and its relative `distances` from the finer reference [C].
Task check_task(const PlannedLibrary& library, CaseRange range, TaskIndex reference,
                TaskIndex second);

/// Writes the norms of the anchor's and the proxy's errors against the finer reference, `inside`
/// the comparison subspace and `perpendicular` to it, under `anchor/` and `proxy/`. Shapes: [C],
/// NaN where the case failed. If the reference holds whole states, `trajectory/` has the errors
/// over all frames of the `anchor`, the `proxy` and the `best` model.
Task proxy_errors_task(const PlannedLibrary& library, CaseRange range, const Anchor& anchor,
                       TaskIndex ranking, TaskIndex reference);

}  // namespace residua
