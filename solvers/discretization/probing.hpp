#pragma once
// Identities between expressions are tested by their values at fixed pseudo-random points.

#include <string>

#include "equation/problem.hpp"

namespace residua {

inline constexpr int64_t probe_count = 256;

/// The same points of the domain at every call. Shape: [probe_count, axes].
Tensor points_inside(const Problem& problem);

/// The coordinate that a side holds fixed.
double position_of(const Problem& problem, const Side& side);

/// The projections of points on a side. Shapes: [n, axes] -> [n, axes].
Tensor moved_to(const Problem& problem, const Side& side, const Tensor& points);

/// Whether every entry is rounding error beside the typical entry of `terms`. NaN is not.
bool negligible(const Tensor& values, const Tensor& terms);

}  // namespace residua
