#pragma once

#include <vector>

#include "nets/batched_jacobian.hpp"
#include "nets/weights.hpp"

namespace residua {

/// The Jacobian C by theta of the rows of several blocks, one after another. A CPU shares the
/// blocks between its threads, and any other device batches each block's layers.
class StackedJacobian {
 public:
  StackedJacobian(Weights weights, std::vector<FactoredJacobian> blocks);

  const Weights& weights() const { return weights_; }
  const std::vector<FactoredJacobian>& blocks() const { return blocks_; }

  /// C v. Shapes: [P] -> [m].
  Tensor apply(const Tensor& v) const;
  /// C'q. Shapes: [m] -> [P].
  Tensor apply_transposed(const Tensor& q) const;

 private:
  Weights weights_;
  std::vector<FactoredJacobian> blocks_;
  std::vector<BatchedJacobian> batched_;  ///< Empty on a CPU.
  std::vector<int64_t> rows_;
};

}  // namespace residua
