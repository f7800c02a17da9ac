#include "solvers/discretization/differences/stencil.hpp"

namespace residua::differences {

Stencil difference(const GridLine& line, int64_t node, int order, Closure closure) {
  constexpr int accuracy = 4;
  if (order == 0) return {node, {1}};
  const int half = order == damping_order ? order / 2 : (order + accuracy - 1) / 2;
  const auto [begin, end] = line.piece_of(node);
  const bool is_centred = line.is_periodic() || (begin + half <= node && node + half < end);
  if (order == damping_order && !is_centred) return {node, {}};
  if (order == damping_order && !line.places.empty()) {
    // Its coefficient holds the mean spacing to the fifth power, where the local one is meant.
    Stencil bare = difference({line.min, line.max, line.points}, node, order, closure);
    for (double& w : bare.weights) w *= 2 / (line.position(node + 1) - line.position(node - 1));
    return bare;
  }
  if (is_centred) return lagrange(line, node - half, 2 * half + 1, line.position(node), order);
  const int count = order + accuracy - (closure == Closure::stable ? order % 2 : 0);
  return lagrange(line, node < begin + half ? begin : end - count, count, line.position(node),
                  order);
}

GridDerivative::GridDerivative(const BoxGrid& grid, std::span<const Tensor> places,
                               std::span<const int> orders) {
  for (std::size_t k = 0; k < grid.lines.size(); ++k) {
    along_.emplace_back(grid.lines[k], places[k], orders[k], orders[k] + 6);
  }
}

Tensor GridDerivative::operator()(Tensor values) const {
  for (int64_t k = 0; const Interpolation& map : along_) values = map(values, k++);
  return values;
}

}  // namespace residua::differences
