#pragma once
// One case on one grid, by a system that is bound to it. Both throw SolveFailure.

#include "solvers/discretization/differences/multigrid_system.hpp"
#include "solvers/tangent/equation/formed_case.hpp"

namespace residua {

/// The steady state that Newton's method reaches from a guess, or else from others.
/// Shapes: [grid, components] -> the same. `columns` are those that the system is bound to.
Tensor solve_steady(differences::MultigridSystem& system, const FormedCase& formed,
                    const std::vector<Tensor>& columns, const Tensor& guess, double tolerance);

struct MarchedFrames {
  Tensor frames{};  ///< Shape: [grid, times, stored].
  /// As `step_through` returns it.
  double least_tolerance = 0;
};

/// From `initial`, of shape [grid, components], through the times, with `SwitchingControl`'s
/// tolerance.
MarchedFrames solve_in_time(differences::MultigridSystem& system, const FormedCase& formed,
                            const Tensor& initial, const std::vector<double>& times,
                            double tolerance);

}  // namespace residua
