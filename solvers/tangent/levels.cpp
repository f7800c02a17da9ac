#include "solvers/tangent/levels.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// At the points that have two neighbours on each side.
Tensor fourth_difference(const Tensor& values, int64_t axis) {
  const auto part = [&](int64_t first) {
    return values.narrow(axis, first, values.size(axis) - 4);
  };
  return (part(0) + part(4)).sub_(part(1) + part(3), 4).add_(part(2), 6);
}

}  // namespace

BoxGrid grid_at(const BoxGrid& task, int level) {
  if (level == 0) return task;
  std::vector<int64_t> shape;
  shape.reserve(task.lines.size());
  for (const GridLine& line : task.lines) {
    shape.push_back(std::llround(std::ldexp(line.cells(), level)) + line.points - line.cells());
  }
  return task.with_shape(shape);
}

std::pair<int, int> levels_of(const BoxGrid& task, int64_t fewest, int64_t most) {
  if (task.lines.empty()) return {0, 0};
  const auto is_enough = [&](const GridLine& line) { return line.cells() >= fewest; };
  int coarsest = 0;
  while (std::ranges::all_of(grid_at(task, coarsest - 1).lines, is_enough)) --coarsest;
  int finest = 0;
  while ((finest + 1) * task.lines.size() <= 6 && grid_at(task, finest + 1).size() <= most)
    ++finest;
  return {coarsest, finest};
}

int finest_beside_shocks(const BoxGrid& task) {
  return task.lines.size() == 1 ? std::max(3, levels_of(task, 1, 1100).second) : 2;
}

int halvings_allowed(const Tensor& values, const BoxGrid& grid) {
  const auto [least, most] = values.aminmax();
  double difference = 0;
  for (int64_t a = 0; a < std::ssize(grid.lines); ++a) {
    if (values.size(a) < 5) return 0;
    difference += fourth_difference(values, a).abs_().max().item<double>();
  }
  // Midway between its points, a cubic errs by 3/128 of the fourth difference.
  const double allowed = (most - least).item<double>() / 100 / (3.0 / 128 * difference);
  return std::isnan(allowed) ? 16 : static_cast<int>(std::clamp(std::log2(allowed) / 4, 0.0, 16.0));
}

Tensor aliasing_of(const Tensor& values, const BoxGrid& grid) {
  Tensor folded = at::zeros_like(values);
  for (int64_t a = 0; a < std::ssize(grid.lines); ++a) {
    if (values.size(a) < 5) continue;
    const Tensor shortest = fourth_difference(values, a);
    shortest.slice(a, 1, shortest.size(a), 2).neg_();
    folded.narrow(a, 2, shortest.size(a)).add_(shortest, 1.0 / 32);
  }
  return folded;
}

}  // namespace residua
