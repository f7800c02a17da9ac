#pragma once

#include "solvers/tangent/grids.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// A viscous ideal gas on one or two axes. Frames are primitive, (rho, p, Vx[, Vy]), with shape
/// [cells, 2 + axes].
struct GasFlow {
  UniformCells cells{};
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

/// Finite volumes with minmod slopes of the primitives, Rusanov's flux and two-stage SSP
/// Runge-Kutta. The tangent uses dual numbers, and so freezes every branch and the step sizes.
///
/// Without `substeps`, an interval takes the fewest equal steps with h signal_rate <= 0.3 at its
/// first frame. If that number later leaves [0.075, 0.6], the rest of the interval is divided anew.
/// A frame that keeps needing far more steps than `initial` counts as a blow-up.
std::unique_ptr<FrameMap> finite_volume_map(const GasFlow& flow, const Timeline& time,
                                            const Tensor& initial);

}  // namespace residua
