#pragma once

#include "io/solution_file.hpp"

namespace residua {

/// Every point of a solution, in the order of a flattened field. Shape: [n, axes].
Tensor points_of(const GridSolution& solution);

/// A solution at scattered points with each point once, and on a grid if they fill one. Throws
/// InputError, naming `file`, if a point has two different values.
GridSolution regularised(const GridSolution& scattered, const Path& file);

}  // namespace residua
