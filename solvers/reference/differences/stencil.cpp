#include "solvers/reference/differences/stencil.hpp"

#include <algorithm>
#include <cmath>

namespace residua::differences {
namespace {

constexpr int accuracy = 4;
constexpr int interpolation_accuracy = 6;

/// The derivative, at `place` in cells, of the polynomial through `count` nodes from `first`.
Stencil lagrange(const Line& line, int first, int count, double place, int order) {
  Stencil stencil{.first = first};
  for (int k = first; k < first + count; ++k) {
    // The derivatives of prod_j (s - j) / (k - j) at s = place, one factor at a time.
    std::vector<double> derivatives(order + 1);
    derivatives[0] = 1;
    for (int j = first; j < first + count; ++j) {
      if (j == k) continue;
      for (int d = order; d >= 0; --d) {
        const double lower = d > 0 ? d * derivatives[d - 1] : 0;
        derivatives[d] = ((place - j) * derivatives[d] + lower) / (k - j);
      }
    }
    stencil.weights.push_back(derivatives[order] / std::pow(line.spacing, order));
  }
  return stencil;
}

}  // namespace

Stencil difference(const Line& line, int node, int order, Closure closure) {
  if (order == 0) return {node, {1}};
  const int half = order == damping_order ? order / 2 : (order + accuracy - 1) / 2;
  if (line.periodic || (half <= node && node + half < line.nodes)) {
    return lagrange(line, node - half, 2 * half + 1, node, order);
  }
  if (order == damping_order) return {node, {}};
  const int count = order + accuracy - (closure == Closure::stable ? order % 2 : 0);
  return lagrange(line, node < half ? 0 : line.nodes - count, count, node, order);
}

Interpolation::Interpolation(const Line& line, const Tensor& places, int order) {
  const int width = std::min(order + interpolation_accuracy, line.nodes);
  nodes_ = at::empty({places.size(0), width}, at::kLong);
  weights_ = at::empty({places.size(0), width, 1}, at::kDouble);
  const auto coordinate = places.accessor<double, 1>();
  auto node = nodes_.accessor<int64_t, 2>();
  auto weight = weights_.accessor<double, 3>();
  for (int64_t i = 0; i < places.size(0); ++i) {
    const double place = (coordinate[i] - line.min) / line.spacing;
    int first = static_cast<int>(std::lround(place - (width - 1) / 2.0));
    if (!line.periodic) first = std::clamp(first, 0, line.nodes - width);
    const Stencil stencil = lagrange(line, first, width, place, order);
    for (int k = 0; k < width; ++k) {
      node[i][k] = (first + k + line.nodes) % line.nodes;
      weight[i][k][0] = stencil.weights[k];
    }
  }
}

Tensor Interpolation::operator()(const Tensor& values) const {
  const Tensor near = values.index_select(0, nodes_.flatten());
  return (near.view({nodes_.size(0), nodes_.size(1), -1}) * weights_).sum(1);
}

}  // namespace residua::differences
