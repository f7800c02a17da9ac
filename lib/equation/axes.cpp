#include "equation/axes.hpp"

#include <algorithm>
#include <cmath>

#include "equation/interfaces.hpp"

namespace residua {

std::span<const Axis> domain_axes(const Problem& problem) {
  return {problem.axes.begin(), std::ranges::find(problem.axes, true, &Axis::is_parameter)};
}

std::span<const Axis> parameter_axes(const Problem& problem) {
  return std::span(problem.axes).subspan(domain_axes(problem).size());
}

double position_along(const Axis& axis, double share) {
  if (!axis.logarithmic) return axis.min + (axis.max - axis.min) * share;
  return std::min(axis.max, axis.min * std::exp(scaled_length(axis) * share));
}

Tensor position_along(const Axis& axis, const Tensor& shares) {
  if (!axis.logarithmic) return axis.min + (axis.max - axis.min) * shares;
  return (axis.min * (scaled_length(axis) * shares).exp()).clamp_max(axis.max);
}

double share_along(const Axis& axis, double x) {
  return (axis.logarithmic ? std::log(x / axis.min) : x - axis.min) / scaled_length(axis);
}

Tensor share_along(const Axis& axis, const Tensor& x) {
  return (axis.logarithmic ? (x / axis.min).log() : x - axis.min) / scaled_length(axis);
}

double scaled_length(const Axis& axis) {
  return axis.logarithmic ? std::log(axis.max / axis.min) : axis.max - axis.min;
}

bool varies_with_logarithms_alone(const Expression& expression, const Problem& problem) {
  if (parameter_axes(problem).empty()) return false;
  const std::vector<int> named = axes_named(expression);
  return !named.empty() &&
         std::ranges::all_of(named, [&](int a) { return problem.axes.at(a).logarithmic; });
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

Tensor points_at_times(const Tensor& times, const Tensor& places) {
  return at::cat(
      {times.repeat_interleave(places.size(0)).unsqueeze(1), places.repeat({times.size(0), 1})}, 1);
}

}  // namespace residua
