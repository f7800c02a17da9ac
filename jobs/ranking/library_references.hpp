#pragma once

#include "core/progress.hpp"
#include "dispatch/ranks.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/case_reference.hpp"
#include "jobs/ranking/library_file.hpp"

namespace residua {

/// Solves each case of a library that has passed `check_inputs`, and reads no prediction. Writes a
/// `TruthFile`: `truth` and `truth_coarse` [C, state], `difference` [C], which is the relative
/// distance of their tasks, and `failure` [C]. A case that fails has NaN, and says why there.
///
/// `ranks` are those of `comm`. They share each solve if the reference `uses_ranks`; otherwise they
/// and their threads share the cases, which changes no bit. Rank zero alone has an `out`.
/// Collective; it fails as `together` does.
void solve_library(MPI_Comm comm, const Ranks& ranks, const LibraryFile& library,
                   const CaseReference& reference, ResultWriter* out, const Progress& progress);

}  // namespace residua
