#pragma once

#include "solvers/discretization/differences/difference_system.hpp"
#include "solvers/integrators/newton.hpp"

namespace residua::differences {

struct Equilibrium {
  Tensor state;
  double sensitivity = 0;  ///< As from `sensitivity_at`, and finite.
};

/// |d| / |r|, where F'(w) d = r for a fixed smooth r. Infinite if F'(w) is singular to rounding. It
/// hardly depends on the grid, unless the problem itself leaves its solution free. Leaves `newton`
/// linearised there.
double sensitivity_at(const Instant& at, const DiscreteSystem& system, Newton& newton);

/// Whether F is finite there. Collective.
bool is_defined_at(const Instant& at, DiscreteSystem& system);

/// Solves a steady scheme's `rules`, or the `start` of one that marches. Newton's method starts
/// from `hint`, unless that is undefined, then from the scheme's guess, from zero and from one.
///
/// Throws SolveFailure if it converges from none of them, or if the solution is not isolated.
Equilibrium find_equilibrium(const Scheme& scheme, const BoxGrid& grid, const Tensor& hint,
                             const SolveLabel& label, MPI_Comm comm = MPI_COMM_SELF);

}  // namespace residua::differences
