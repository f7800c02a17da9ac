#include "pinn/sampling.hpp"

#include <algorithm>

namespace residua {
namespace {

double position(const std::vector<Axis>& axes, const Side& side) {
  return side.at_max ? axes[side.axis].max : axes[side.axis].min;
}

/// Shape: [axes, n].
Tensor draw_coordinates(const std::vector<Axis>& axes, int64_t count, RandomStream random) {
  Tensor coordinates = random.uniform({std::ssize(axes), count});
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    coordinates[a].mul_(axes[a].max - axes[a].min).add_(axes[a].min);
  }
  return coordinates;
}

}  // namespace

Tensor draw_points(const std::vector<Axis>& axes, const std::vector<Side>& sides, int64_t count,
                   RandomStream random) {
  const Tensor coordinates = draw_coordinates(axes, count, random.child("points"));
  const int64_t period = std::ssize(sides);
  // The first side is drawn too, so that none is favoured when the count is not a multiple.
  const int64_t first = sides.empty() ? 0 : random.below(period);
  for (int64_t k = 0; k < period; ++k) {
    const Side& side = sides[(first + k) % period];
    coordinates[side.axis].slice(0, k, count, period).fill_(position(axes, side));
  }
  return coordinates.t();
}

Tensor draw_points_in_time_order(const std::vector<Axis>& axes, int64_t count,
                                 RandomStream random) {
  // The coordinates are independent, so sorting the times alone sorts the points.
  const Tensor coordinates = draw_coordinates(axes, count, random);
  std::sort(coordinates.data_ptr<double>(), coordinates.data_ptr<double>() + count);
  return coordinates.t();
}

Tensor side_nodes(Problem problem, const Side& side, int64_t min_nodes) {
  for (int64_t& nodes : problem.grid) nodes = std::max(nodes, min_nodes);
  std::vector<Tensor> coordinates = grid_coordinates(problem);
  coordinates[side.axis] = at::full({1}, position(problem.axes, side), at::kDouble);
  return grid_points(coordinates);
}

}  // namespace residua
