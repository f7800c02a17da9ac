#pragma once

#include "core/tensor.hpp"

namespace residua {

/// D = span{y_i - y_1}. Since G_ij(C u) - G_ij(q) = 2 <C u - q, y_j - y_i>, only the part of the
/// proxy's error that lies in D can change a decision.
class ComparisonSubspace {
 public:
  /// The norms of a field's parts.
  struct Parts {
    double inside = 0;
    double perpendicular = 0;
  };

  /// Drops singular values under 1e-12 of the largest. For over 64 models there is no SVD, and a
  /// direction counts if it is over about 1e-6 of those that span it. Shapes: [N, task], task.
  ComparisonSubspace(const Tensor& tasks, const Tensor& weights);

  /// At most N - 1. For over 64 models it is -1, unless they are all equal.
  int64_t rank() const;

  /// Shape: task.
  Parts split(const Tensor& field) const;

 private:
  Tensor root_weights_;  // W^(1/2), flat.
  Tensor basis_;         // Orthonormal columns that span W^(1/2) D.
  Tensor directions_;    // For many models instead: rows of unit norm, or zero, that span it.
};

}  // namespace residua
