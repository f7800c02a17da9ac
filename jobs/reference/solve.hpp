#pragma once

#include "core/progress.hpp"
#include "core/value.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// The classical solution of a problem: that of `reference.file`, or else of [exact], or else of a
/// solver. `settings` are the tables of a problem file, of which those on training are not read.
///
/// It writes no file and uses no cache. A solver that uses PETSc needs a live Runtime. To stop it,
/// throw from `progress`. Throws InputError, also if nothing covers the problem, or SolveFailure.
GridSolution solve(const Value& settings, const Progress& progress = ignore_progress);

}  // namespace residua
