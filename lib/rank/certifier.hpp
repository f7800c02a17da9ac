#pragma once

#include "core/tensor.hpp"

namespace residua {

/// Bounds on G_ij(u) = |u - y_i|^2 - |u - y_j|^2, where u is the zero of the same-grid defect.
/// Every tensor has shape [N, N] and a zero diagonal.
struct GapBounds {
  /// lower <= G_ij(u) <= upper, rounding included. They are -inf and +inf where nothing is proved.
  Tensor lower;
  Tensor upper;
  Tensor gap;      ///< G_ij(q).
  Tensor bound;    ///< 2 rho kappa, the wider, symmetric bound on |G_ij(u) - G_ij(q)|.
  double rho = 0;  ///< The inverse norm of F(q), without quadrature weight.
};

/// Proves which of two candidates is nearer to one case's solution.
class Certifier {
 public:
  virtual ~Certifier() = default;

  /// The bounds that follow from `proxy`, which may be any field: a poor one only widens them.
  /// `discrepancy` is an eps >= 0 by which the truth may differ from u within span{y_i - y_1}; it
  /// moves `lower` and `upper` outward by 2 eps |y_j - y_i|. Shapes: task, [N, task], N >= 1.
  virtual GapBounds bound(const Tensor& proxy, const Tensor& tasks, double discrepancy) const = 0;

  /// Bounds that decide the same pairs, and may be wider by about a millionth of the losses. Their
  /// cost is linear in N but for products of matrices, and least if `proxy` is the solution.
  virtual GapBounds bound_in_bulk(const Tensor& proxy, const Tensor& tasks,
                                  double discrepancy) const = 0;
};

}  // namespace residua
