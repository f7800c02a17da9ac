#pragma once

#include "equation/problem.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// A problem's axes and fields, at its known parameters.
ColumnRequest columns_of(const Problem& problem);

/// A user's solution of a problem, on a grid or at points of its own within the domain: HDF5 as
/// `read_locations` takes it, or a table. Scores are computed from the fields; those that need
/// derivatives must be stored in the file. Throws InputError.
GridSolution read_reference_file(const Path& path, const Problem& problem);

/// The coordinates, fields and estimated error in an HDF5 file, without scores. Throws InputError.
GridSolution read_hdf5_solution(const Hdf5Reader& file, const Problem& problem);

}  // namespace residua
