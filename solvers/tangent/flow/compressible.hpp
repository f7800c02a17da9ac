#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// Compressible flow of a viscous ideal gas, on the cell centres of an interval or a rectangle.
///
/// Attributes: `length_x`, in 2D `length_y`, `duration`, `boundary`, and optionally `heat_ratio`
/// and `substeps`. Inputs: `initial` [nx(, ny), F], `eta` [] and `zeta` []. Prediction:
/// [K + 1 or 1, nx(, ny), F], with the fields (rho, p, Vx(, Vy)).
std::unique_ptr<PhysicsFamily> make_compressible(const Settings& attributes,
                                                 at::IntArrayRef prediction);

}  // namespace residua
