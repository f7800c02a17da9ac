#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// Cubic reaction-diffusion, -div(a grad u) + lambda u + gamma u^3 = f, with u = 0 on the boundary.
///
/// Attributes, all optional: `grid`, `face_average`, `length_x` and `length_y`. Inputs: `diffusion`
/// and `forcing` [nx, ny], `lambda` and `gamma` []. Prediction: [nx, ny].
std::unique_ptr<PhysicsFamily> make_reaction_diffusion(const Settings& attributes,
                                                       at::IntArrayRef prediction);

/// Darcy flow: the same with lambda = gamma = 0, whose inputs may be left out.
std::unique_ptr<PhysicsFamily> make_darcy(const Settings& attributes, at::IntArrayRef prediction);

}  // namespace residua
