#include "jobs/prediction/grid_interpolant.hpp"

#include "jobs/prediction/locations.hpp"
#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

/// The points of an even periodic line, without the repeated end, or 0 if these are none.
int64_t periodic_points(const Axis& axis, const Tensor& coordinates) {
  const int64_t n = coordinates.numel();
  if (!axis.periodic || n < 2) return 0;
  for (const int64_t cells : {n - 1, n}) {
    const Tensor even = at::linspace(axis.min, axis.max, cells + 1, at::kDouble).narrow(0, 0, n);
    if (coordinates.allclose(even, 0, 1e-9 * (axis.max - axis.min))) return cells;
  }
  return 0;
}

GridLine line_through(const Axis& axis, const Tensor& coordinates) {
  if (const int64_t points = periodic_points(axis, coordinates); points > 0) {
    return {.min = axis.min, .max = axis.max, .points = points, .layout = PointLayout::periodic};
  }
  return {.min = axis.min,
          .max = axis.max,
          .points = coordinates.numel(),
          .places = read_back(coordinates)};
}

/// The weighted sum over the stencils of this axis and all later ones. `first` is each point's
/// index in the flattened field, as far as the earlier axes go.
Tensor stencil_sum(const Tensor& field, const std::vector<Interpolation>& stencils,
                   std::size_t axis, const Tensor& first) {
  if (axis == stencils.size()) return field.take(first);
  Tensor sum = at::zeros(first.sizes(), at::kDouble);
  for (int64_t k = 0; k < stencils[axis].weights().size(0); ++k) {
    const Tensor weight = stencils[axis].weights()[k];
    if (!weight.any().item<bool>()) continue;
    const Tensor index = first * field.size(axis) + stencils[axis].points()[k];
    sum.addcmul_(weight, stencil_sum(field, stencils, axis + 1, index));
  }
  return sum;
}

}  // namespace

bool is_periodic_line(const Axis& axis, const Tensor& coordinates) {
  return periodic_points(axis, coordinates) > 0;
}

FieldValues grid_interpolant(const Problem& problem, const GridSolution& solution) {
  const GridSolution grid = in_rising_order(solution);
  std::vector<GridLine> lines;
  lines.reserve(problem.axes.size());
  for (std::size_t a = 0; a < problem.axes.size(); ++a) {
    lines.push_back(line_through(problem.axes[a], grid.coordinates[a].values));
  }
  return [lines, grid](const Derivative& derivative, const Tensor& points) {
    const int width = lines.size() <= 3 ? 6 : 4;
    std::vector<Interpolation> stencils;
    for (std::size_t a = 0; a < lines.size(); ++a) {
      const GridLine& line = lines[a];
      const int order = derivative.orders[a];
      if (order >= line.points) return at::full({points.size(0)}, NAN, at::kDouble);
      Tensor x = points.select(1, a);
      if (line.is_periodic()) x = (x - line.min).remainder(line.length()) + line.min;
      if (line.points == 1) {
        stencils.emplace_back(GridLine{.layout = PointLayout::open}, at::zeros_like(x), 0, 1);
      } else {
        stencils.emplace_back(line, x, order, width + order);
      }
    }
    return stencil_sum(grid.fields[derivative.field].values, stencils, 0,
                       at::zeros({points.size(0)}, at::kLong));
  };
}

}  // namespace residua
