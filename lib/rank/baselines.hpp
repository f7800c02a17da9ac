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

/// Those that every ranking holds.
std::span<const Baseline> baselines();

/// Those that are computed on request, since they may cost a solve per candidate.
std::span<const Baseline> further_baselines();

/// The energy of each candidate's own defect F(w_i). It is infinite, and so last, for a candidate
/// from which the discrete equations blow up.
Tensor raw_residual(const Physics& physics, const Tensor& states);

/// |C delta_i|^2, where F'(w_i) delta_i = -F(w_i). A backtracked step counts at its full length. It
/// is infinite for a candidate at which the solve fails, or no step is admissible.
Tensor candidate_correction(const Physics& physics, const Tensor& states);

}  // namespace residua
