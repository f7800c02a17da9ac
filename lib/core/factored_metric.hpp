#pragma once

#include <map>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// A metric B that acts on each tensor of the parameters alone: on a matrix as
/// X -> scale s Q1'Q1 X Q2'Q2, and on a vector as x -> scale s Q'Q x. In such a metric the Gram
/// matrix of a factored Jacobian has a closed form. Adam's and SOAP's metrics are not of this kind.
struct FactoredMetric {
  struct Block {
    Tensor s;  ///< Shape: [].
    /// Q1 and Q2, or Q. Each is [n, n], or [n] if it is diagonal.
    std::vector<Tensor> factors;
  };

  double scale = 1;
  /// By the tensor's offset in the parameters. One without a block has s = 1 and Q = I.
  std::map<int64_t, Block> blocks{};
};

}  // namespace residua
