#pragma once

#include <mpi.h>

#include "solvers/tangent/steady/equation.hpp"

namespace residua {

struct NewtonSolution {
  Tensor field;  ///< Zero on the walls, and the same on every rank.
  int64_t newton_steps = 0;
  int64_t linear_steps = 0;  ///< Of all Newton steps together.
};

/// The zero of an equation on nodes, by PETSc's SNES from `start`. Each step is solved by CG with
/// geometric multigrid, and halved until the residual falls. PETSc's options apply, with no prefix.
///
/// Collective; with fewer lines of unknowns than ranks, each rank solves alone. Needs a live
/// Runtime. Throws SolveFailure, on every rank alike.
NewtonSolution solve_by_newton(MPI_Comm comm, const SteadyEquation& equation, const Tensor& start);

}  // namespace residua
