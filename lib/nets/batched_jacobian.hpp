#pragma once

#include <vector>

#include "nets/factored_jacobian.hpp"

namespace residua {

/// A FactoredJacobian with its layers of equal shape stacked, so that a product launches a few
/// kernels for each shape, and not for each layer. That suits a GPU. It copies the factors.
class BatchedJacobian {
 public:
  explicit BatchedJacobian(const FactoredJacobian& jacobian);

  /// J v. Shapes: [P] -> [n].
  Tensor apply(const Tensor& v) const;
  /// sum <- sum + J'q. Shapes: [n], [P].
  void add_transposed(const Tensor& q, const Tensor& sum) const;

 private:
  struct Batch {
    std::vector<Slot> weights;
    Tensor a;  ///< Shape: [layer, channel, n, inputs].
    Tensor d;  ///< Shape: [layer, channel, n, outputs].
  };

  std::vector<Batch> batches_;
  /// The biases and single parameters, and their explicit columns, [n, any].
  std::vector<Slot> others_;
  Tensor columns_;
};

}  // namespace residua
