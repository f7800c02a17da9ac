#pragma once

#include <span>

#include "solvers/tangent/grids.hpp"

namespace residua {

/// The two-field system in space, w_t = g(w), with the five-point Laplacian and zero flux:
///
///     g(u, v) = (Du Lap u + u - u^3 - k - v,  Dv Lap v + u - v)
///
/// Arrays hold a frame, [nx, ny, 2]. Results must not overlap arguments.
struct TwoFieldSystem {
  UniformCells cells{};
  double diffusion_u = 0;
  double diffusion_v = 0;
  double k = 0;

  /// g(w).
  void rate(std::span<const double> w, std::span<double> out) const;

  /// a z + b J(w) z, where J = g' = [[Du Lap + diag(1 - 3 u^2), -I], [I, Dv Lap - I]].
  void linearised(double a, double b, std::span<const double> w, std::span<const double> z,
                  std::span<double> out) const;

  /// A bound on the eigenvalues of J wherever |u| <= top_u.
  double stiffness(double top_u) const;
};

}  // namespace residua
