#pragma once

#include "io/solution_file.hpp"

namespace residua {

/// Every point of a solution, in the order of a flattened field. Shape: [n, axes].
Tensor points_of(const GridSolution& solution);

}  // namespace residua
