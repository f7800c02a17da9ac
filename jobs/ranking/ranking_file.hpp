#pragma once
// Rankings that are written case by case, so that memory does not grow with the library.

#include <memory>

#include "io/output_path.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/rank.hpp"

namespace residua {

/// Writes what `rank` gives as a result of kind "ranking", with the cases spread over the ranks.
/// `require_rankable` has passed. Rank zero alone writes. Collective; it fails as `together` does.
void write_ranking(const Ranks& ranks, const Library& library, const RankOptions& options,
                   const TrueSolutions* truth, const Output& out, const Progress& progress,
                   at::Device device);

/// The same file for a ranking of this library that lies in memory. Throws InputError.
void write_ranking(const Ranking& ranking, const Library& library, const Output& out);

/// Does the work on some cases, and writes `candidate_names` [N], `failure` and `remark` [C], and
/// one dataset [C, ...] for each row of an outcome. Returns the number of cases that failed.
int64_t write_outcomes(const Library& library, CaseRange range, const PerCaseWork& work,
                       ResultWriter& out, const Progress& progress);

/// Begins a result that is computed from a library, with its settings, `own_settings` and any
/// PETSc options. Throws InputError unless it may replace what is at `out`.
std::unique_ptr<ResultWriter> begin_library_result(const Library& library,
                                                   const Value& own_settings, Output out);

}  // namespace residua
