#pragma once
// Points of a problem's domain. All are [n, axes], in float64 on the CPU, so that every device and
// precision sees the same ones.

#include <vector>

#include "core/random.hpp"
#include "equation/place.hpp"

namespace residua {

/// Uniform in the domain, or, if `sides` are given, on those sides in turn.
Tensor draw_points(const std::vector<Axis>& axes, const std::vector<Side>& sides, int64_t count,
                   RandomStream random);

/// Uniform in the domain, in order of the first coordinate.
Tensor draw_points_in_time_order(const std::vector<Axis>& axes, int64_t count, RandomStream random);

/// As `draw_points`, but one in each of `count` cells of equal size, in an order in which
/// neighbours are mostly near one another. The sides come one after another.
Tensor draw_stratified_points(const std::vector<Axis>& axes, const std::vector<Side>& sides,
                              int64_t count, RandomStream random);

/// The first and the last of these, for any place.
Tensor draw_points(const Place& place, int64_t count, const RandomStream& random);
Tensor draw_stratified_points(const Place& place, int64_t count, const RandomStream& random);

/// Whether two families can share their points.
bool have_same_points(const Family& a, const Family& b);

/// The nodes on one side of the problem's grid, refined to at least `min_nodes` along each axis. On
/// a shape, or on the part of a side that `where` gives, they are as many even points.
Tensor side_nodes(Problem problem, const Side& side, int64_t min_nodes,
                  const std::optional<Expression>& where = {});

/// Their number, which may be too large for an integer.
double count_side_nodes(const Problem& problem, const Side& side, int64_t min_nodes);

}  // namespace residua
