#pragma once

#include <array>
#include <numeric>

namespace residua {

/// The most axes of a problem, with time and its parameters' ranges.
inline constexpr int max_axes = 10;
/// The most axes of a problem that a grid resolves: time, and three in space.
inline constexpr int max_grid_axes = 4;

/// The order of a partial derivative along each of a domain's axes, in the domain's own order.
/// On (t, x), u_xx is {0, 2}; on (x, y), it is {2, 0}. All zeros is the value itself.
using MultiIndex = std::array<int, max_axes>;

inline int total_order(const MultiIndex& orders) {
  return std::accumulate(orders.begin(), orders.end(), 0);
}

}  // namespace residua
