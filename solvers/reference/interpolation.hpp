#pragma once

#include "core/tensor.hpp"

namespace residua {

/// The matrix that takes values at increasing `nodes` to a derivative at `places`, each from the
/// polynomial through the `width` nodes around it. Shapes: [n], [m] -> [m, n], all float64.
Tensor interpolation_matrix(const Tensor& nodes, const Tensor& places, int order, int width);

}  // namespace residua
