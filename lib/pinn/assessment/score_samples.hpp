#pragma once

#include <vector>

#include "pinn/trained_window.hpp"

namespace residua {

std::vector<Expression> score_expressions(const Problem& problem);

/// About `count` points that fill a box evenly. If a field has a free constant, many share each
/// time and value of a range, so that it can be taken out. Shape: [any, axes].
Tensor sample_points(const Problem& problem, const std::vector<Axis>& box, int64_t count,
                     const RandomStream& random);

/// The scores, without their free constants, at points that depend on the problem and the end of
/// the last window alone. Shape: [scores, any].
Tensor sampled_scores(const Problem& problem, const std::vector<TrainedWindow>& windows);

}  // namespace residua
