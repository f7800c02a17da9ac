#pragma once

#include "nets/stacked_jacobian.hpp"

namespace residua {

/// Some columns of a factored Jacobian, without forming the others, and with zero for what is not
/// finite. Shapes: [K], int64, rising and on the CPU -> [m, K].
Tensor columns_of(const StackedJacobian& jacobian, const Tensor& chosen);

}  // namespace residua
