#pragma once

#include "core/tensor.hpp"

namespace residua {

/// How the N models of B cases lie to each other, in time linear in N but for the table itself.
/// Among over 64 models, each is first folded into 64 numbers with random signs, which keeps a
/// distance to about a tenth.
class ModelDistances {
 public:
  /// Tasks are finite. Shapes: [B, N, n], [B, 1, n], [B, N] bool.
  ModelDistances(const Tensor& tasks, const Tensor& weights, const Tensor& usable);

  /// |y_j - y_i|, rounded up. Shape: [B, N, N].
  const Tensor& table() const { return table_; }
  /// Shape: [B], int64.
  const Tensor& medoid() const { return medoid_; }
  /// The median distance from the medoid to the other usable models. Shape: [B].
  const Tensor& typical() const { return typical_; }

  /// The `correction` and `spread` of a `Misfit`. Shapes: [B, N] -> [B] each.
  std::pair<Tensor, Tensor> misfit(const Tensor& scores) const;
  /// The dimension of span{y_i - y_1}, to seven digits, or -1 if the models were folded. Shape:
  /// [B].
  Tensor span() const;

 private:
  Tensor usable_;
  Tensor gram_;  // About the model of median norm, and zero where one is not usable.
  Tensor table_;
  Tensor medoid_;
  Tensor from_medoid_;
  Tensor typical_;
};

}  // namespace residua
