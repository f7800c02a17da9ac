#pragma once
// The solutions that the figure of a result shows.

#include "core/progress.hpp"
#include "equation/problem.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// The reference that a training result was scored against: its file, if that is unchanged where it
/// was or beside the result, and otherwise as `cached_reference` gives it. Needs a live Runtime.
/// Throws InputError or SolveFailure.
GridSolution reference_of_run(const Hdf5Reader& run, const Progress& progress);

/// The coordinates and fields in a user's HDF5 or CSV solution. Throws InputError.
GridSolution read_fields(const Path& path, Problem problem);

}  // namespace residua
