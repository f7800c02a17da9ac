#pragma once
// The dense algebra of a Gauss-Newton step. In float64 on a CPU it is OpenBLAS's, if that is
// installed, since LibTorch has no symmetric product and its MKL is several times slower on AMD's
// processors. Everything else is LibTorch's. Nothing here reads back from a device.

#include "core/tensor.hpp"

namespace residua {

bool has_openblas();

/// The lower triangle of X X'. Entries above the diagonal mean nothing. Shapes: [n, k] -> [n, n].
Tensor lower_gram(const Tensor& x);

/// X v. Shapes: [n, k], [k] -> [n].
Tensor matrix_times(const Tensor& x, const Tensor& v);

/// A = L L', for a symmetric A.
class Cholesky {
 public:
  /// It reads A's lower triangle, and may overwrite A. The current team shares a large one on a
  /// CPU.
  explicit Cholesky(Tensor a);

  /// A^-1 y, or NaN if A is not positive definite. Shapes: [n] -> [n].
  Tensor solve(const Tensor& y) const;

 private:
  Tensor lower_;
  Tensor has_failed_;
};

}  // namespace residua
