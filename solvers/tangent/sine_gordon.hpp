#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// Sine-Gordon, u_t = v and v_t = c^2 u_xx - mu sin(u), periodic on x_j = j length / n.
///
/// Attributes: `length`, `duration`, and optionally `substeps` and `task_points`. Inputs: `initial`
/// [n, 2], `wave_speed` [] and `mu` []. Prediction: [K + 1, n, 2], or [1, n, 2].
std::unique_ptr<PhysicsFamily> make_sine_gordon(const Settings& attributes,
                                                at::IntArrayRef prediction);

}  // namespace residua
