#pragma once

#include <span>
#include <string_view>

#include "rank/physics.hpp"

namespace residua {

/// Another way to score candidates without the solution. The smallest score wins.
struct Baseline {
  /// Its dataset in a ranking is `baselines/NAME`.
  std::string_view name;
  /// Shapes: [N, state] -> [N].
  Tensor (*score)(const Physics& physics, const Tensor& states);
};

std::span<const Baseline> baselines();

/// The energy of each candidate's own defect F(w_i). It is infinite, and so last, for a candidate
/// from which the discrete equations blow up.
Tensor raw_residual(const Physics& physics, const Tensor& states);

}  // namespace residua
