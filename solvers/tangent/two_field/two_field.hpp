#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// The FitzHugh-Nagumo system of `TwoFieldSystem`, on the cell centres of a rectangle.
///
/// Attributes: `length_x`, `length_y`, `duration`, and optionally `scheme` and `substeps`. Inputs:
/// `initial` [nx, ny, 2], `diffusion_u` [], `diffusion_v` [] and `k` []. Prediction:
/// [K + 1, nx, ny, 2], or [1, nx, ny, 2].
std::unique_ptr<PhysicsFamily> make_two_field(const Settings& attributes,
                                              at::IntArrayRef prediction);

}  // namespace residua
