#pragma once

#include <vector>

#include "core/tensor.hpp"

namespace residua {

struct Evaluation {
  Tensor losses;    ///< L_k. Shape: [K], float64.
  Tensor gradient;  ///< Of sum_k w_k L_k. Shape: [P].
};

struct FamilyEvaluation {
  Tensor losses;     ///< L_k. Shape: [K], float64.
  Tensor gradients;  ///< grad L_k. Shape: [K, P].
};

/// The losses L_1, ..., L_K of a problem's constraint families on one step's batch. The equations
/// come first. The other families, initial and boundary, each have a fixed set of points.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual int64_t equations() const = 0;

  /// Shapes: [P], and the weights w_k as [K] in float64. `multipliers` is empty, or is shaped like
  /// `fixed_residuals`; the gradient is then that of sum_k (w_k L_k + mean_j lambda_kj r_kj), with
  /// the mean that L_k uses.
  virtual Evaluation evaluate(const Tensor& theta, const Tensor& weights,
                              const std::vector<Tensor>& multipliers) const = 0;
  /// The losses of `evaluate` alone.
  virtual Tensor losses(const Tensor& theta, const Tensor& weights) const {
    return evaluate(theta, weights, {}).losses;
  }
  virtual FamilyEvaluation by_family(const Tensor& theta) const = 0;
  /// For each family, its residuals at all its fixed points, of which an equation has none.
  virtual std::vector<Tensor> fixed_residuals(const Tensor& theta) const = 0;
};

}  // namespace residua
