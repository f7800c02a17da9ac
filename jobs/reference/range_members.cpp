#include "jobs/reference/range_members.hpp"

#include <algorithm>

#include "equation/axes.hpp"

namespace residua {
namespace {

/// The grid's values along each range.
std::vector<Tensor> range_values(const Problem& problem) {
  const std::vector<Tensor> all = grid_coordinates(problem);
  return {all.begin() + std::ssize(domain_axes(problem)), all.end()};
}

/// The fields or the scores of all members, each joined by `combined`.
std::vector<NamedTensor> joined_parts(const std::vector<GridSolution>& solutions,
                                      std::vector<NamedTensor> GridSolution::* parts,
                                      const std::function<Tensor(at::TensorList)>& combined) {
  std::vector<NamedTensor> joined = solutions.front().*parts;
  for (std::size_t k = 0; k < joined.size(); ++k) {
    std::vector<Tensor> values;
    values.reserve(solutions.size());
    for (const GridSolution& solution : solutions) values.push_back((solution.*parts)[k].values);
    joined[k].values = combined(values);
  }
  return joined;
}

}  // namespace

double member_count(const Problem& problem) {
  double count = 1;
  for (std::size_t a = domain_axes(problem).size(); a < problem.axes.size(); ++a) {
    count *= static_cast<double>(problem.grid[a]);
  }
  return count;
}

std::vector<Value> member_settings(const Problem& problem, const Value& resolved) {
  Value settings = resolved;
  const auto domain_end = problem.grid.begin() + std::ssize(domain_axes(problem));
  settings.set("reference.grid", Value::array_of(std::vector(problem.grid.begin(), domain_end)));
  std::vector<Value> members;
  for (const Tensor& values : grid_points(range_values(problem)).unbind()) {
    for (int64_t k = 0; const Axis& range : parameter_axes(problem)) {
      settings["parameters"][range.name] = values[k++].item<double>();
    }
    members.push_back(settings);
  }
  return members;
}

GridSolution joined_members(const Problem& problem, const std::vector<GridSolution>& solutions) {
  const GridSolution& first = solutions.front();
  const std::vector<Tensor> ranges = range_values(problem);
  GridSolution joined{.coordinates = first.coordinates,
                      .petsc_options = first.petsc_options,
                      .is_scattered = first.is_scattered};
  const auto combined = [&](at::TensorList values) {
    return first.is_scattered ? at::cat(values) : at::stack(values, -1).view(problem.grid);
  };
  joined.fields = joined_parts(solutions, &GridSolution::fields, combined);
  joined.scores = joined_parts(solutions, &GridSolution::scores, combined);
  if (first.is_scattered) {
    joined.coordinates = joined_parts(solutions, &GridSolution::coordinates, combined);
  }
  for (int64_t k = 0; k < std::ssize(ranges); ++k) {
    const Tensor values =
        first.is_scattered
            ? grid_points(ranges).select(1, k).repeat_interleave(first.shape().front())
            : ranges[k];
    joined.coordinates.push_back({parameter_axes(problem)[k].name, values});
  }
  for (const GridSolution& solution : solutions) {
    joined.estimated_error = std::max(joined.estimated_error, solution.estimated_error);
  }
  return joined;
}

}  // namespace residua
