#pragma once

#include "equation/probe.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// Whether coordinates go evenly once around a periodic axis, with or without its far end.
bool is_periodic_line(const Axis& axis, const Tensor& coordinates);

/// The fields of a solution on a grid, and their derivatives, from the polynomial through the
/// points around each place.
FieldValues grid_interpolant(const Problem& problem, const GridSolution& solution);

}  // namespace residua
