#pragma once

#include "solvers/discretization/grid.hpp"

namespace residua {

/// Values that may jump, from an even grid of nodes to any other grid, by ENO polynomials of up to
/// five points. Each place takes that of the nearest node, so a jump lies midway between two, or
/// else `shift` cells further on, which is less than a half either way.
/// Shapes: [from] -> [to], float64.
Tensor transfer_sharply(const Tensor& values, const BoxGrid& from, const BoxGrid& to,
                        double shift = 0);

}  // namespace residua
