#pragma once
// The built-in physics. Each maker is a `PhysicsKind::make`.

#include "solvers/tangent/family.hpp"

namespace residua {

/// Viscous Burgers, u_t + (u^2 / 2)_x = nu u_xx + f(x), periodic on x_j = j length / n.
///
/// Attributes: `length`, `duration`, and optionally `substeps` and `task_points`. Inputs: `initial`
/// [n], `viscosity` [] and optionally `forcing` [n]. Prediction: [K + 1, n], or [1, n].
std::unique_ptr<PhysicsFamily> make_burgers(const Settings& attributes, at::IntArrayRef prediction);

/// Sine-Gordon, u_t = v and v_t = c^2 u_xx - mu sin(u), periodic on x_j = j length / n.
///
/// Attributes: `length`, `duration`, and optionally `substeps` and `task_points`. Inputs: `initial`
/// [n, 2], `wave_speed` [] and `mu` []. Prediction: [K + 1, n, 2], or [1, n, 2].
std::unique_ptr<PhysicsFamily> make_sine_gordon(const Settings& attributes,
                                                at::IntArrayRef prediction);

/// Incompressible flow by its vorticity w = v_x - u_y, periodic on a rectangle:
/// w_t + u w_x + v w_y = nu (w_xx + w_yy) + f(x, y).
///
/// Attributes: `length_x`, `length_y`, `duration`, and optionally `substeps` and `task_points`.
/// Inputs: `initial` [nx, ny], `viscosity` [] and optionally `forcing` [nx, ny]. Prediction:
/// [K + 1, nx, ny], or [1, nx, ny].
std::unique_ptr<PhysicsFamily> make_navier_stokes(const Settings& attributes,
                                                  at::IntArrayRef prediction);

/// Cubic reaction-diffusion, -div(a grad u) + lambda u + gamma u^3 = f, with u = 0 on the boundary.
///
/// Attributes, all optional: `grid`, `face_average`, `length_x`, `length_y` and, on nodes,
/// `task_points`. Prediction: [nx, ny]. Inputs: `lambda` and `gamma` [], and `diffusion` and
/// `forcing` on the task grid, which is the prediction's or has `task_points` nodes per axis.
std::unique_ptr<PhysicsFamily> make_reaction_diffusion(const Settings& attributes,
                                                       at::IntArrayRef prediction);

/// Darcy flow: the same with lambda = gamma = 0, whose inputs may be left out.
std::unique_ptr<PhysicsFamily> make_darcy(const Settings& attributes, at::IntArrayRef prediction);

/// The FitzHugh-Nagumo system of `TwoFieldSystem`, on the cell centres of a rectangle.
///
/// Attributes: `length_x`, `length_y`, `duration`, and optionally `scheme` and `substeps`. Inputs:
/// `initial` [nx, ny, 2], `diffusion_u` [], `diffusion_v` [] and `k` []. Prediction:
/// [K + 1, nx, ny, 2], or [1, nx, ny, 2].
std::unique_ptr<PhysicsFamily> make_two_field(const Settings& attributes,
                                              at::IntArrayRef prediction);

/// Compressible flow of a viscous ideal gas, on the cell centres of an interval or a rectangle.
///
/// Attributes: `length_x`, in 2D `length_y`, `duration`, `boundary`, and optionally `heat_ratio`
/// and `substeps`. Inputs: `initial` [nx(, ny), F], `eta` [] and `zeta` []. Prediction:
/// [K + 1 or 1, nx(, ny), F], with the fields (rho, p, Vx(, Vy)).
std::unique_ptr<PhysicsFamily> make_compressible(const Settings& attributes,
                                                 at::IntArrayRef prediction);

}  // namespace residua
