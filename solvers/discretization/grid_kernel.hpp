#pragma once

#include <functional>

#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/kernel.hpp"

namespace residua {

/// Binds a kernel to every point of a grid, whose lines are its coordinates from `first` on. Those
/// after them are columns, by number. Shape of each: the grid's.
inline void bind_to_grid(Kernel& kernel, const Parameters& parameters, const BoxGrid& grid,
                         int first, const std::function<Tensor(int64_t)>& column = {}) {
  kernel.bind(parameters, grid.size(), [&](int axis, double* values) {
    const Tensor target = at::from_blob(values, grid.shape(), at::kDouble);
    if (const int64_t line = axis - first; line < std::ssize(grid.lines)) {
      target.movedim(line, -1).copy_(grid.lines[line].coordinates());
    } else {
      target.copy_(column(line - std::ssize(grid.lines)));
    }
  });
}

}  // namespace residua
