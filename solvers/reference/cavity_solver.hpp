#pragma once

#include <mpi.h>

#include "solvers/discretization/cavity/enclosed_flow.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

/// Solves an EnclosedFlow, such as the lid-driven cavity, by a StreamSystem. Newton's method starts
/// from the solution on a coarser grid, or else climbs from Stokes flow by continuation in the
/// Reynolds number. The pressure has a mean of zero over the domain.
///
/// The solves need a live Runtime and are collective. Every rank gets the whole result, or the same
/// SolveFailure.
class CavitySolver {
 public:
  /// Throws NotCovered for any other problem.
  explicit CavitySolver(const Problem& problem) : outputs_(problem), flow_(problem) {}

  /// The solution on one grid, which is of second order.
  SampledSolution solve_once(MPI_Comm comm, int cells, const Progress& progress) const;

  /// Extrapolates to fourth order from each two grids in a row, until two extrapolations in a row
  /// agree, and returns the finer. The four corners do not count in that comparison: there the
  /// pressure is of first order at best, and infinite where a lid meets a wall. The settings' size
  /// is that of the finest of the first three grids: a multiple of 4, and at least 32.
  ConvergedSolution solve(MPI_Comm comm, const ReferenceSettings& settings,
                          const Progress& progress) const;

 private:
  /// From the derivatives that the outputs name. Shape: [derivatives, nx, ny].
  SampledSolution solution_of(const Tensor& sampled) const;

  GridOutputs outputs_;
  EnclosedFlow flow_;
};

}  // namespace residua
