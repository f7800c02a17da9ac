#pragma once

#include "core/progress.hpp"
#include "dispatch/ranks.hpp"
#include "io/output_path.hpp"
#include "jobs/ranking/case_reference.hpp"
#include "jobs/ranking/library.hpp"

namespace residua {

/// Solves each case of a library, and reads no prediction. Writes what `TrueSolutions` reads:
/// `truth` and `truth_coarse` [C, state], `difference` [C], which is the relative
/// distance of their tasks, and `failure` [C]. A case that fails has NaN, and says why there.
///
/// The ranks and their threads share the cases, which changes no bit. Rank zero alone writes.
/// Collective; it fails as `together` does.
void write_true_solutions(const Ranks& ranks, const Library& library,
                          const CaseReference& reference, const Output& output,
                          const Progress& progress);

}  // namespace residua
