#pragma once

#include "solvers/discretization/transfer.hpp"

namespace residua::differences {

/// The derivative of this order is the bare difference, and is zero where that does not fit.
inline constexpr int damping_order = 6;

/// The fewest nodes on which every stencil fits.
inline constexpr int64_t least_points = 8;

/// What a stencil does where the centred one would cross a wall.
enum class Closure {
  full,   ///< It stays of fourth order.
  stable  ///< Odd derivatives drop to third order, since with the fourth waves grow at the wall.
};

/// The fourth-order difference for a derivative at a node.
Stencil difference(const GridLine& line, int64_t node, int order, Closure closure);

/// A derivative of values on a grid at the product of other places, to sixth order.
class GridDerivative {
 public:
  /// Both `places` and `orders` are by line.
  GridDerivative(const BoxGrid& grid, std::span<const Tensor> places, std::span<const int> orders);

  Tensor operator()(Tensor values) const;

 private:
  std::vector<Interpolation> along_;
};

}  // namespace residua::differences
