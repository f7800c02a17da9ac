#pragma once

#include "core/progress.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/library_file.hpp"
#include "rank/shared_response.hpp"

namespace residua {

/// Ranks the models in each of a library's cases, which have passed `check_inputs`, and writes
/// `candidate_names` [N], `scores` [C, N], `winner` [C], `proxy` [C, task], `baselines/NAME`
/// [C, N], `failure` [C] and `timing/correction_seconds` [C].
///
/// A case with non-finite data, or whose solve fails, has NaN scores and `no_winner`, and says why
/// in `failure`, which is empty for the others. Cases are spread over this process's threads.
/// Returns the number that failed.
int64_t rank_library(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                     ResultWriter& out, const Progress& progress);

}  // namespace residua
