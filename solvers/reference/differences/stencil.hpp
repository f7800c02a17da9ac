#pragma once

#include <vector>

#include "core/tensor.hpp"

namespace residua::differences {

/// No stencil reaches further from its node.
inline constexpr int stencil_reach = 7;
/// The derivative of this order is the bare difference, and is zero where that does not fit.
inline constexpr int damping_order = 6;

/// Evenly spaced nodes along one axis. Both walls are nodes; of two periodic ends, only the first.
struct Line {
  double min = 0;
  double spacing = 1;
  int nodes = 1;
  bool periodic = false;
};

/// sum_k weights[k] u[first + k]. On a periodic line it may reach past the ends.
struct Stencil {
  int first = 0;
  std::vector<double> weights{};
};

/// What a stencil does where the centred one would cross a wall.
enum class Closure {
  full,   ///< It stays of fourth order.
  stable  ///< Odd derivatives drop to third order, since with the fourth waves grow at the wall.
};

/// The fourth-order difference for a derivative at a node.
Stencil difference(const Line& line, int node, int order, Closure closure);

/// Takes values at a line's nodes to one of their derivatives at any places, to sixth order.
class Interpolation {
 public:
  /// `places` are float64 coordinates, of shape [m].
  Interpolation(const Line& line, const Tensor& places, int order);

  /// Shapes: [nodes, k] -> [m, k].
  Tensor operator()(const Tensor& values) const;

 private:
  Tensor nodes_;    ///< [m, width]
  Tensor weights_;  ///< [m, width, 1]
};

}  // namespace residua::differences
