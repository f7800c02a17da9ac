#pragma once

#include <optional>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// A viscous ideal gas on one or two axes. Frames are primitive, (rho, p, Vx[, Vy]), with shape
/// [cells, 2 + axes].
struct GasFlow {
  BoxGrid cells{};
  /// Otherwise the cells beyond an edge copy the edge cell.
  bool is_periodic = true;
  double heat_ratio = 5.0 / 3;
  double eta = 0;   ///< Shear viscosity, kinematic.
  double zeta = 0;  ///< Bulk viscosity, kinematic.

  /// The viscosity of the velocity normal to a face.
  double normal_viscosity() const { return 4 * eta / 3 + zeta; }

  /// sum_axes(max(|V| + sound speed) / dx + 2 normal_viscosity / dx^2). A step h is stable while
  /// h times this stays below 1. NaN unless rho and p are positive.
  double signal_rate(const Tensor& frame) const;

  /// (rho, E, rho Vx[, rho Vy]), with E = p / (heat_ratio - 1) + rho V^2 / 2, and back.
  /// Shapes: [..., 2 + axes] -> the same.
  Tensor conserved(const Tensor& frames) const;
  Tensor primitive(const Tensor& frames) const;
};

/// The Courant number, h `signal_rate`, at which automatic steps aim.
inline constexpr double aimed_courant = 0.3;

/// How `advance_gas` crosses an interval of time.
struct GasSteps {
  double interval = 0;
  /// Without a count, it takes the fewest equal steps that keep to `aimed_courant` at the start. If
  /// the Courant number later leaves [0.075, 0.6], the rest of the interval is divided anew.
  std::optional<int64_t> count{};
  /// The `signal_rate` of the initial state. A frame that keeps needing far more steps than that
  /// would counts as a blow-up.
  double usual_rate = 0;
  /// Koren's third-order limiter and the HLLC flux in place of minmod and Rusanov's, at twice the
  /// Courant number. They smear a wave over half the cells, and give no tangent.
  bool is_sharp = false;
};

/// Finite volumes with minmod slopes of the primitives, Rusanov's flux and two-stage SSP
/// Runge-Kutta, fused into one pass. The result is NaN if the flow blows up.
///
/// Shapes: frame -> frame. With one more axis, of a value and its slope, it also gives the tangent,
/// by dual numbers, which freeze every branch and the step sizes.
Tensor advance_gas(const GasFlow& flow, const GasSteps& steps, const Tensor& frame);

}  // namespace residua
