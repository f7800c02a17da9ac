#pragma once

#include "core/progress.hpp"
#include "dispatch/ranks.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/library_file.hpp"
#include "jobs/ranking/rank_case.hpp"
#include "rank/shared_response.hpp"

namespace residua {

/// Ranks the models in each of a library's cases, which have passed `check_inputs`, and writes
/// `candidate_names` [N], `failure` and `remark` [C], and one dataset [C, ...] for each row of a
/// `blank_outcome`: `scores`, `winner`, `proxy`, `baselines/NAME` and so on.
///
/// A model with non-finite data has a NaN score in that case. A case with non-finite inputs, or
/// whose solve fails, has NaN scores and `no_winner`, and says why in `failure`, which is empty for
/// the others. Cases are spread over this process's threads, whose number changes no bit. Returns
/// the number that failed.
int64_t rank_library(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                     ResultWriter& out, const Progress& progress);

/// The same with any options.
int64_t rank_library(const LibraryFile& library, CaseRange range, const RankOptions& options,
                     ResultWriter& out, const Progress& progress);

/// The same for a whole library, spread over ranks as well. Rank zero alone has
/// an `out`, and gets the scores back. Collective; it fails as `together` does. Shape: [C, N].
Tensor rank_on_ranks(const Ranks& ranks, const LibraryFile& library, const RankOptions& options,
                     ResultWriter* out, const Progress& progress);

/// The work on a case that has been read. Any thread may call it.
using PendingCase = std::function<CaseOutcome()>;
using CaseReader = std::function<PendingCase(int64_t index)>;

/// As `rank_library`, for any work on each case whose outcomes have the rows of `blank`.
int64_t write_outcomes(const LibraryFile& library, CaseRange range, const CaseOutcome& blank,
                       const CaseReader& read_case, ResultWriter& out, const Progress& progress);

}  // namespace residua
