#include "solvers/reference/sampled_solution.hpp"

#include <algorithm>
#include <cmath>
#include <format>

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

SolveFailure unconverged(const char* unit, int64_t finest, int refinements, double estimate,
                         double tolerance) {
  const std::string pair = std::format("{} and {} {}", finest / 2, finest, unit);
  return SolveFailure(
      {.solver = "the reference solver",
       .reason = std::isnan(estimate)
                     ? pair + " do not both give finite fields and scores"
                     : std::format("{} differ by {:.2g}, above the tolerance of {:g}", pair,
                                   estimate, tolerance),
       .step = refinements + 1,
       .residual = NAN,
       .remedy = std::format("raise `reference.{}` or `reference.tolerance`", unit)});
}

std::vector<double> grid_times(const Problem& problem) {
  const Tensor times = grid_coordinates(problem).front();
  return {times.const_data_ptr<double>(), times.const_data_ptr<double>() + times.numel()};
}

SampledSolution solution_from(const Problem& problem, const Program& outputs,
                              std::vector<Tensor> values) {
  for (Tensor& value : values) value = value.flatten();
  SampledSolution solution;
  for (const Tensor& output : outputs(grid_points(grid_coordinates(problem)), values)) {
    const bool is_field = solution.fields.size() < problem.fields.size();
    (is_field ? solution.fields : solution.scores).push_back(output.reshape(problem.grid));
  }
  return solution;
}

}  // namespace residua
