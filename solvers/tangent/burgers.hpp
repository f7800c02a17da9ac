#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// Viscous Burgers, u_t + (u^2 / 2)_x = nu u_xx + f(x), periodic on x_j = j length / n.
///
/// Attributes: `length`, `duration`, and optionally `substeps` and `task_points`. Inputs: `initial`
/// [n], `viscosity` [] and optionally `forcing` [n]. Prediction: [K + 1, n], or [1, n].
std::unique_ptr<PhysicsFamily> make_burgers(const Settings& attributes, at::IntArrayRef prediction);

}  // namespace residua
