#include "solvers/reference/sampled_solution.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

double relative_distance(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  const auto gap = (at::stack(a) - at::stack(b)).norm().item<double>();
  return gap == 0 ? 0 : gap / at::stack(a).norm().item<double>();
}

}  // namespace

double relative_distance(const SampledSolution& a, const SampledSolution& b) {
  const double in_scores = relative_distance(a.scores, b.scores);
  const double in_fields = relative_distance(a.fields, b.fields);
  return std::isnan(in_scores) ? in_scores : std::max(in_fields, in_scores);
}

GridOutputs::GridOutputs(Problem problem)
    : problem_(std::move(problem)), program_(fields_and_scores(problem_), problem_.parameters) {}

void GridOutputs::require(const std::function<bool(const Derivative&)>& is_known) const {
  if (std::ranges::all_of(derivatives(), is_known)) return;
  throw NotCovered("[score] needs a time derivative as high as the equations' own");
}

SampledSolution GridOutputs::from(std::vector<Tensor> values) const {
  for (Tensor& value : values) value = value.flatten();
  SampledSolution solution;
  for (const Tensor& output : program_(grid_points(grid_coordinates(problem_)), values)) {
    const bool is_field = solution.fields.size() < problem_.fields.size();
    (is_field ? solution.fields : solution.scores).push_back(output.reshape(problem_.grid));
  }
  return solution;
}

SampledSolution GridOutputs::follow(DiscreteSystem& system, const Tensor& start,
                                    const StepControl& control, const Sample& sample,
                                    const Progress& progress, std::vector<double>* steps) const {
  std::vector<Tensor> values(derivatives().size());
  for (Tensor& value : values) value = at::empty(problem_.grid, at::kDouble);
  int64_t frame = 0;
  const auto observe = [&](double t, const Tensor& w) {
    for (std::size_t d = 0; d < values.size(); ++d) {
      values[d][frame].view(-1).copy_(sample(derivatives()[d], t, w).flatten());
    }
    ++frame;
  };
  const std::vector<double> times = read_back(grid_coordinates(problem_).front());
  const std::vector<double> taken = integrate(system, start, times, control, observe, progress);
  if (steps) *steps = taken;
  return from(std::move(values));
}

}  // namespace residua
