#pragma once

#include "core/settings.hpp"
#include "core/tensor.hpp"

namespace residua {

/// The constants of Adam's two moving averages, which SOAP shares.
struct MomentConstants {
  double b1;
  double b2;
  double eps;

  static MomentConstants read(const Settings& table) {
    return {.b1 = table.number("b1", 0.9, below_one),
            .b2 = table.number("b2", 0.999, below_one),
            .eps = table.number("eps", 1e-8, positive)};
  }
};

/// Whether dividing by `denominator` is a finite, positive definite operator. Shapes: [P] -> [].
inline Tensor is_valid_denominator(const Tensor& denominator) {
  const auto [least, greatest] = denominator.aminmax();  // Both are NaN if any entry is.
  return (least > 0) & greatest.isfinite();
}

}  // namespace residua
