#pragma once

#include <functional>

#include "core/tensor.hpp"

namespace residua {

/// At most `steps` steps of conjugate gradients from zero on A z = b, for a symmetric positive
/// definite A. Vectors are [m], in float64. Nothing is read back: once the residual has vanished,
/// the remaining steps are masked to nothing. If `apply` is recordable, a GPU may `repeat` the
/// steps.
Tensor conjugate_gradient(const std::function<Tensor(const Tensor&)>& apply, const Tensor& b,
                          int64_t steps, bool is_recordable = false);

}  // namespace residua
