#pragma once
// Fields that jump from one point of a grid to the next.

#include <span>
#include <string>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// Whether the values have a step along a line, their dimension a, that is large beside them and
/// spans one cell.
bool has_step(const Tensor& values, const GridLine& line, int64_t a);

/// Throws InputError if an input has a step along a line in which its derivative is of some order.
/// Differences across it would converge to the solution of another problem.
void require_smooth(const std::string& name, const Tensor& values, const BoxGrid& grid,
                    std::span<const int> orders);

}  // namespace residua
