#include "pinn/sampling.hpp"

#include <algorithm>

#include "equation/axes.hpp"
#include "equation/interfaces.hpp"

namespace residua {
namespace {

double position(const std::vector<Axis>& axes, const Side& side) {
  return side.at_max ? axes[side.axis].max : axes[side.axis].min;
}

/// Shape: [axes, n].
Tensor draw_coordinates(const std::vector<Axis>& axes, int64_t count, RandomStream random) {
  Tensor coordinates = random.uniform({std::ssize(axes), count});
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    if (axes[a].logarithmic) {
      coordinates[a].copy_(position_along(axes[a], coordinates[a]));
    } else {
      coordinates[a].mul_(axes[a].max - axes[a].min).add_(axes[a].min);
    }
  }
  return coordinates;
}

/// Halves a box along each axis in turn, until a cell holds one point.
class Stratifier {
 public:
  Stratifier(const std::vector<Axis>& box, RandomStream& random, double* points)
      : axes_(box.size()), random_(random), next_(points) {
    for (std::size_t a = 0; a < axes_; ++a) {
      low_[a] = box[a].min;
      high_[a] = box[a].max;
      if (box[a].max > box[a].min) free_.push_back(a);
    }
  }

  void fill(int64_t count, std::size_t turn) {
    if (count <= 1 || free_.empty()) {
      for (int64_t k = 0; k < count; ++k) {
        for (std::size_t a = 0; a < axes_; ++a) {
          *next_++ = low_[a] + (high_[a] - low_[a]) * random_.uniform();
        }
      }
      return;
    }
    const std::size_t a = free_[turn];
    const std::size_t next_turn = turn + 1 == free_.size() ? 0 : turn + 1;
    const int64_t half = count / 2;
    const double low = low_[a];
    const double high = std::exchange(high_[a], low + (high_[a] - low) * half / count);
    fill(half, next_turn);
    low_[a] = std::exchange(high_[a], high);
    fill(count - half, next_turn);
    low_[a] = low;
  }

 private:
  std::size_t axes_;
  std::array<double, max_axes> low_{};
  std::array<double, max_axes> high_{};
  std::vector<std::size_t> free_;
  RandomStream& random_;
  double* next_;
};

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

Tensor draw_stratified_points(const std::vector<Axis>& axes, const std::vector<Side>& sides,
                              int64_t count, RandomStream random) {
  Tensor points = at::empty({count, std::ssize(axes)}, at::kDouble);
  const int64_t parts = std::max<int64_t>(1, std::ssize(sides));
  for (int64_t k = 0; k < parts; ++k) {
    std::vector<Axis> box = axes;
    if (!sides.empty()) box[sides[k].axis].min = box[sides[k].axis].max = position(axes, sides[k]);
    const int64_t first = count * k / parts;
    Stratifier(box, random, points.data_ptr<double>() + first * std::ssize(axes))
        .fill(count * (k + 1) / parts - first, 0);
  }
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    const Axis& axis = axes[a];
    if (!axis.logarithmic || axis.max == axis.min) continue;
    const Tensor x = points.select(1, a);
    x.copy_(position_along(axis, (x - axis.min) / (axis.max - axis.min)));
  }
  return points;
}

Tensor draw_points(const Place& place, int64_t count, const RandomStream& random) {
  return place.filled(count, [&](int64_t n, int attempt) {
    return draw_points(place.axes(), place.faces(), n,
                       attempt == 0 ? random : random.child(attempt));
  });
}

Tensor draw_stratified_points(const Place& place, int64_t count, const RandomStream& random) {
  return place.filled(count, [&](int64_t n, int /*attempt*/) {
    return draw_stratified_points(place.axes(), place.faces(), n, random);
  });
}

bool have_same_points(const Family& a, const Family& b) {
  if (a.role == Role::data || b.role == Role::data) return &a == &b;
  return a.sides == b.sides && a.sums_sides == b.sums_sides &&
         are_same(a.where.value_or(0), b.where.value_or(0));
}

double count_side_nodes(const Problem& problem, const Side& side, int64_t min_nodes) {
  if (is_beyond_grids(problem)) return 1 << 13;
  double nodes = 1;
  for (int axis = 0; axis < std::ssize(problem.grid); ++axis) {
    if (axis != side.axis) nodes *= static_cast<double>(std::max(problem.grid[axis], min_nodes));
  }
  return nodes;
}

Tensor side_nodes(Problem problem, const Side& side, int64_t min_nodes,
                  const std::optional<Expression>& where) {
  const int64_t count = std::llround(count_side_nodes(problem, side, min_nodes));
  for (int64_t& nodes : problem.grid) nodes = std::max(nodes, min_nodes);
  const Place place(problem, {side}, where);
  if (is_beyond_grids(problem)) {
    const RandomStream random = RandomStream(0).child(2 * side.axis + (side.at_max ? 1 : 0));
    return draw_stratified_points(place, count, random);
  }
  if (!place.is_box()) return place.probes(count);
  std::vector<Tensor> coordinates = grid_coordinates(problem);
  coordinates[side.axis] = at::full({1}, position(problem.axes, side), at::kDouble);
  return grid_points(coordinates);
}

}  // namespace residua
