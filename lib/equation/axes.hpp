#pragma once
// What follows from a problem's axes: of time, of space, and of parameters' ranges.

#include <span>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// The axes of [domain], which come first.
std::span<const Axis> domain_axes(const Problem& problem);

/// The parameters' ranges, which come last.
std::span<const Axis> parameter_axes(const Problem& problem);

/// The places at these shares of the way along an axis, which are evenly spread on its own scale.
double position_along(const Axis& axis, double share);
Tensor position_along(const Axis& axis, const Tensor& shares);

/// The inverse of that.
double share_along(const Axis& axis, double x);
Tensor share_along(const Axis& axis, const Tensor& x);

/// An axis's length on its own scale: for a logarithmic one, that of its logarithm.
double scaled_length(const Axis& axis);

/// Whether an expression names coordinates, and only those of logarithmic ranges. What is steep at
/// the low end of such a range, as 1/Re is, is not so to a network.
bool varies_with_logarithms_alone(const Expression& expression, const Problem& problem);

/// Whether a problem has too many axes for a grid to say anything of its inside.
inline bool is_beyond_grids(const Problem& problem) {
  return std::ssize(problem.axes) > max_grid_axes;
}

}  // namespace residua
