#pragma once

#include <functional>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

struct QuadratureResult {
  double value = 0;
  double error = 0;      ///< An estimate, which is mostly far too large.
  double magnitude = 0;  ///< The integral of the absolute value.
};

/// Shapes: [n, axes] -> [n], both float64 on the CPU.
using Integrand = std::function<Tensor(const Tensor& points)>;

/// The integral over a box of up to ten dimensions. `breaks` are, by axis, its ends and the places
/// between them where it is first cut, in order. An axis with one entry is held there.
///
/// Each cell compares a Gauss rule with a Lobatto rule, whose points on the cell's faces leave no
/// margin in which a jump could hide. The worst cells are halved along their roughest axis, until
/// the error is below `tolerance` times the magnitude, or about `budget` points have been used.
QuadratureResult integrate_over_box(const Integrand& f,
                                    const std::vector<std::vector<double>>& breaks,
                                    double tolerance, int64_t budget);

}  // namespace residua
