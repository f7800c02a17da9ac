#pragma once

#include "core/tensor.hpp"

namespace residua {

struct Evaluation {
  Tensor losses;    ///< L_k. Shape: [K], float64.
  Tensor gradient;  ///< Of sum_k w_k L_k. Shape: [P].
};

/// The losses L_1, ..., L_K of a problem's constraint families on one step's batch.
class Objective {
 public:
  virtual ~Objective() = default;

  /// Shapes: [P], and the weights w_k as [K] in float64.
  virtual Evaluation evaluate(const Tensor& theta, const Tensor& weights) const = 0;
  /// grad L_k for every family. Shapes: [P] -> [K, P].
  virtual Tensor family_gradients(const Tensor& theta) const = 0;
};

}  // namespace residua
