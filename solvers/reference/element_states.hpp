#pragma once
// The states of an ElementSystem that Newton's method finds. All calls are collective, and may
// throw SolveFailure.

#include "core/progress.hpp"
#include "solvers/discretization/elements/element_system.hpp"
#include "solvers/integrators/newton.hpp"

namespace residua::elements {

/// The zero of a steady system: from `hint`, unless that is undefined; else from constant fields;
/// else by continuation from more diffusion, which for a flow is one in its Reynolds number.
Tensor steady_state(ElementSystem& system, const Tensor& hint, const SolveLabel& label,
                    const Progress& progress);

/// The projection of [initial], made to meet the boundary conditions and the equations that have no
/// rate.
Tensor initial_state(ElementSystem& system, const SolveLabel& label);

/// A pressure from implicit steps is only of second order in time. This finds it anew from the
/// other components.
class PressureRecovery {
 public:
  /// The system must outlive it.
  explicit PressureRecovery(ElementSystem& system);
  Tensor operator()(double t, const Tensor& w);

 private:
  ElementSystem& system_;
  Newton newton_;
};

}  // namespace residua::elements
