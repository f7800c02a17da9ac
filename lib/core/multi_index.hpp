#pragma once

#include <array>
#include <numeric>

namespace residua {

/// A domain has at most the axes t, x, y and z.
inline constexpr int max_axes = 4;

/// The order of a partial derivative along each of a domain's axes, in the domain's own order.
/// On (t, x), u_xx is {0, 2}; on (x, y), it is {2, 0}. All zeros is the value itself.
using MultiIndex = std::array<int, max_axes>;

inline int total_order(const MultiIndex& orders) {
  return std::accumulate(orders.begin(), orders.end(), 0);
}

}  // namespace residua
