#pragma once

#include <vector>

#include "nets/factored_jacobian.hpp"
#include "nets/jet_shape.hpp"
#include "nets/weights.hpp"

namespace residua {

/// One pass of jets through a network at n points, kept so that it can be run backwards.
/// A dense layer is one matrix product over all channels; all else is pointwise. No autograd.
class JetPass {
 public:
  /// `points` is [n, axes], in the weights' type and on their device.
  JetPass(Weights weights, const JetShape& shape, const Tensor& points);

  /// The fields and their derivatives. Shape: [channel, n, fields].
  const Tensor& output() const { return signals_.back(); }

  /// The Jacobian of the rows r_i = sum over c, f of seed[c, i, f] output[c, i, f], with respect to
  /// the weights. It shares `seed`'s memory.
  FactoredJacobian jacobian(const Tensor& seed) const;

 private:
  Weights weights_;
  JetShape shape_;
  std::vector<Tensor> signals_;
};

/// How many points to pass at once: on a CPU, as many as keep one signal within the cache.
int64_t block_points(const Weights& weights, const JetShape& shape);

}  // namespace residua
