#pragma once

#include <functional>

#include "equation/problem.hpp"
#include "nets/network.hpp"

namespace residua {

/// What is subtracted from an initial family's residual, where the initial state is no expression.
/// Shapes: the family's index, [n, axes] -> [n].
using Handover = std::function<Tensor(int64_t family, const Tensor& points)>;

/// The initial state that a trained network leaves to the window whose problem is `next`.
Handover predicted_by(Network network, Tensor theta, const Problem& next);

}  // namespace residua
