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

}  // namespace residua
