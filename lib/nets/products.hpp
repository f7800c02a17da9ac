#pragma once
// The matrix products of a dense layer. Jets are [channel, n, width], and all channels are rows of
// one product. The bias belongs to channel 0, and may be an undefined tensor.

#include "core/tensor.hpp"
#include "nets/instruction_set.hpp"

namespace residua {

/// On a CPU with AVX2 or better these run in product_kernel.cpp. Elsewhere, and with
/// InstructionSet::generic, they are plain ATen operations, which check that kernel in tests.
class Products {
 public:
  explicit Products(InstructionSet set = best_instruction_set()) : set_(set) {}

  /// X W + b. Shapes: [channel, n, in], [in, out], [out] -> [channel, n, out].
  Tensor of(const Tensor& x, const Tensor& w, const Tensor& bias = {}) const;

  /// sum <- sum + X W. Shapes as above.
  void add(const Tensor& x, const Tensor& w, const Tensor& sum) const;

  /// sum <- sum + A'(q * D), where q, [n], weighs the points, and is 1 if undefined.
  /// Shapes: [channel, n, in], [channel, n, out]; `sum` is [in, out].
  void add_outer(const Tensor& a, const Tensor& d, const Tensor& q, const Tensor& sum) const;

  /// sum <- sum + the sum over the width of (A V + b) * D, where `sum` is [channel, n].
  void add_paired(const Tensor& a, const Tensor& v, const Tensor& bias, const Tensor& d,
                  const Tensor& sum) const;

 private:
  bool is_plain(const Tensor& any) const {
    return set_ == InstructionSet::generic || !any.is_cpu();
  }

  InstructionSet set_;
};

}  // namespace residua
