#include "solvers/discretization/differences/stencil.hpp"

namespace residua::differences {

Stencil difference(const GridLine& line, int64_t node, int order, Closure closure) {
  constexpr int accuracy = 4;
  if (order == 0) return {node, {1}};
  const int half = order == damping_order ? order / 2 : (order + accuracy - 1) / 2;
  if (line.is_periodic() || (half <= node && node + half < line.points)) {
    return lagrange(line, node - half, 2 * half + 1, line.position(node), order);
  }
  if (order == damping_order) return {node, {}};
  const int count = order + accuracy - (closure == Closure::stable ? order % 2 : 0);
  return lagrange(line, node < half ? 0 : line.points - count, count, line.position(node), order);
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
