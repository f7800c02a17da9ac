#pragma once

#include <vector>

#include "nets/blocks.hpp"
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
  /// sum <- sum + the gradient of the sum of those rows, [P]. Each layer's share is added while
  /// its sensitivity is still in the cache, and none is kept.
  void add_gradient(const Tensor& seed, const Tensor& sum) const;

 private:
  Weights weights_;
  JetShape shape_;
  std::vector<Tensor> signals_;
  std::vector<Tensor> cosines_;  ///< By signal, where a sine layer made it: the cosine's jets.
};

/// A pass's output alone, by the fastest way. Shapes: [n, axes] -> [channel, n, fields].
Tensor output_jets(const Weights& weights, const JetShape& shape, const Tensor& points);

/// Writes the Jacobian by theta of E sets of such rows, transposed. The columns of parameters that
/// no node reads are left as they are. Shapes: [n, axes]; [E, channel, n, fields]; [P, E, n].
void write_jacobian(const Weights& weights, const JetShape& shape, const Tensor& points,
                    const Tensor& seeds, const Tensor& transposed);

}  // namespace residua
