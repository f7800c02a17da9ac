#include "equation/axes.hpp"

#include <algorithm>
#include <cmath>

namespace residua {

std::span<const Axis> domain_axes(const Problem& problem) {
  return {problem.axes.begin(), std::ranges::find(problem.axes, true, &Axis::is_parameter)};
}

std::span<const Axis> parameter_axes(const Problem& problem) {
  return std::span(problem.axes).subspan(domain_axes(problem).size());
}

double position_along(const Axis& axis, double share) {
  if (!axis.logarithmic) return axis.min + (axis.max - axis.min) * share;
  return std::min(axis.max, axis.min * std::exp(std::log(axis.max / axis.min) * share));
}

Tensor position_along(const Axis& axis, const Tensor& shares) {
  if (!axis.logarithmic) return axis.min + (axis.max - axis.min) * shares;
  return (axis.min * (std::log(axis.max / axis.min) * shares).exp()).clamp_max(axis.max);
}

std::vector<Tensor> grid_coordinates(const Problem& problem) {
  std::vector<Tensor> coordinates;
  for (std::size_t a = 0; a < problem.axes.size(); ++a) {
    const Axis& axis = problem.axes[a];
    const int64_t count = problem.grid_cells(a) + 1;
    const Tensor nodes = axis.logarithmic
                             ? position_along(axis, at::linspace(0, 1, count, at::kDouble))
                             : at::linspace(axis.min, axis.max, count, at::kDouble);
    if (axis.logarithmic) nodes[count - 1].fill_(axis.max);
    coordinates.push_back(nodes.narrow(0, 0, problem.grid[a]));
  }
  return coordinates;
}

Tensor grid_points(const std::vector<Tensor>& coordinates) {
  return at::stack(at::meshgrid(coordinates, "ij"), -1).view({-1, std::ssize(coordinates)});
}

}  // namespace residua
