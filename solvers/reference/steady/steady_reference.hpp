#pragma once

#include <mpi.h>

#include <vector>

#include "solvers/tangent/steady/equation.hpp"

namespace residua {

/// An equation's solutions on grids with these rising numbers of interior nodes per axis, each at
/// the stored entries of the equation's own grid. Inputs and solutions travel by bicubic splines.
///
/// Each solve is `solve_by_newton`, started from the one before, and the first from a sequence of
/// coarser grids. Collective. Throws SolveFailure.
std::vector<Tensor> steady_references(MPI_Comm comm, const SteadyEquation& equation,
                                      const std::vector<int64_t>& interior_nodes);

}  // namespace residua
