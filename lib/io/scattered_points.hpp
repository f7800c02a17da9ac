#pragma once

#include "io/solution_file.hpp"

namespace residua {

/// A solution at scattered points with each point once, and on a grid if they fill one. Throws
/// InputError, naming `file`, if a point has two different values.
GridSolution regularised(const GridSolution& scattered, const Path& file);

}  // namespace residua
