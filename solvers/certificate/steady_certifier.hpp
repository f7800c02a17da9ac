#pragma once

#include <functional>
#include <utility>

#include "rank/certifier.hpp"
#include "solvers/discretization/elliptic/equation.hpp"

namespace residua {

/// Any guess at M^-1 b. No bound rests on its accuracy. Shapes: framed -> framed.
using TrialSolve = std::function<Tensor(const Tensor& b)>;

/// The certificate of cubic reaction-diffusion. For any q that is zero on the walls, let
///
///     r = F(q)    M = A + lambda + 0.75 gamma diag(q^2)    g = hx hy (y_j - y_i)
///
/// at the unknowns, and let rho and kappa be the norms of r and g in M^-1. Then
///
///     |G_ij(u) - (G_ij(q) - r'M^-1 g)| <= rho kappa.
///
/// q is the proxy with its walls set to zero. Nothing is proved where a value is not finite or a
/// coefficient has the wrong sign. Candidates that are equal get [0, 0].
class SteadyCertifier final : public Certifier {
 public:
  explicit SteadyCertifier(SteadyEquation equation) : equation_(std::move(equation)) {}

  /// By N + 1 solves with M. One that fails only widens the bounds.
  GapBounds bound(const Tensor& proxy, const Tensor& tasks, double discrepancy) const override;

  /// By no solve if the proxy's residual is tiny, or else by N + 1. A pair that rounding leaves
  /// open takes one more.
  GapBounds bound_in_bulk(const Tensor& proxy, const Tensor& tasks,
                          double discrepancy) const override;

  /// The same two, from the caller's solves.
  GapBounds bound_with(const TrialSolve& solve, const Tensor& proxy, const Tensor& tasks,
                       double discrepancy) const;
  GapBounds bound_in_bulk_with(const TrialSolve& solve, const Tensor& proxy, const Tensor& tasks,
                               double discrepancy) const;

 private:
  SteadyEquation equation_;
};

}  // namespace residua
