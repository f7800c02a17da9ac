#pragma once

#include <vector>

#include "core/parameter_layout.hpp"

namespace residua {

/// X -> Q1'Q1 X Q2'Q2 for one tensor of the parameters, where Q1 and Q2 are upper triangular and
/// start as identities. A side of size 1 or above 8192 has a diagonal factor, and a tensor that is
/// no matrix has one diagonal factor. Factors are replaced, never changed in place, so a copy of
/// this object stays as it was.
struct KronPreconditioner {
  KronPreconditioner(Slot tensor, const at::TensorOptions& options);

  Slot slot;
  /// [n, n] if triangular, [n] if diagonal.
  std::vector<Tensor> factors;

  /// Shapes: [slot.size()] -> the same.
  Tensor apply(const Tensor& x) const;
  /// Gives both factors the same largest entry, which leaves their product as it is.
  void rebalance();
  /// One step of relative size `rate` towards whitening x, with z standard normal. Shapes as above.
  void refit(const Tensor& x, const Tensor& z, double rate);
};

}  // namespace residua
