#pragma once
// The cross-resolution screen. A case is scored on a coarse and on a fine task grid, and both
// results are lifted to the fine one. By the triangle inequality,
//
//     | sqrt(S_i,fine) - sqrt(S_i,coarse) | <= eps_i,
//     eps_i = |y_i,fine - y_i,coarse| + |q_fine - q_coarse|,
//
// so a pair whose intervals sqrt(S_i,coarse) +- eps_i are disjoint has the same order on both
// grids. This tests stability, not truth.

#include "core/tensor.hpp"

namespace residua {

/// What one task grid gives for a case. Shapes: task, [N, task].
struct GridResult {
  Tensor proxy;
  Tensor tasks;
};

struct Screen {
  Tensor distances;        ///< sqrt(S_i,coarse). Shape: [N].
  Tensor candidate_drift;  ///< |y_i,fine - y_i,coarse|. Shape: [N].
  double proxy_drift = 0;  ///< |q_fine - q_coarse|.
  Tensor error_drift{};    ///< The drift of q - y_i, which eps_i bounds. Shape: [N].
};

/// Both results lie on the fine grid, whose quadrature is `weights`.
Screen screen_between(const GridResult& coarse, const GridResult& fine, const Tensor& weights);

/// The pairs whose intervals are disjoint; none that a NaN touches. Shape: [N, N], bool.
Tensor covered_pairs(const Screen& screen);

}  // namespace residua
