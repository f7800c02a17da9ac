#include "solvers/reference/sampled_solution.hpp"

#include <algorithm>
#include <cmath>

#include "equation/interfaces.hpp"
#include "solvers/discretization/fourier/evolution.hpp"

namespace residua {
namespace {

double relative_distance(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  const auto gap = (at::stack(a) - at::stack(b)).norm().item<double>();
  return gap == 0 ? 0 : gap / at::stack(a).norm().item<double>();
}

}  // namespace

SampledSolution SampledSolution::reshaped(at::IntArrayRef shape) const {
  SampledSolution same = *this;
  for (Tensor& field : same.fields) field = field.reshape(shape);
  for (Tensor& score : same.scores) score = score.reshape(shape);
  return same;
}

double relative_distance(const SampledSolution& a, const SampledSolution& b) {
  const double in_scores = relative_distance(a.scores, b.scores);
  const double in_fields = relative_distance(a.fields, b.fields);
  return std::isnan(in_scores) ? in_scores : std::max(in_fields, in_scores);
}

GridOutputs::GridOutputs(Problem problem)
    : problem_(std::move(problem)),
      program_(fields_and_scores(problem_), problem_.parameters),
      scales_(problem_) {}

void GridOutputs::require(const std::function<bool(const Derivative&)>& is_known) const {
  if (std::ranges::all_of(derivatives(), is_known)) return;
  throw NotCovered("[score] needs a time derivative as high as the equations' own");
}

StepControl GridOutputs::fitted(StepControl control) const {
  control.stretches = scales_.all_along(0);
  // What is not narrow in time must not be stepped over either.
  const bool varies = std::ranges::any_of(problem_.families, [](const Family& family) {
    return family.role != Role::initial && std::ranges::count(axes_named(family.residual), 0) > 0;
  });
  const Axis& time = problem_.axes.front();
  if (varies) control.stretches.push_back({time.min, time.max, (time.max - time.min) / 32});
  return control;
}

std::optional<Tensor> GridOutputs::initial_slice(const Derivative& derivative) const {
  std::vector<Tensor> coordinates = grid_coordinates(problem_);
  coordinates[0] = coordinates[0].slice(0, 0, 1);
  return initial_slice(derivative, grid_points(coordinates));
}

std::optional<Tensor> GridOutputs::initial_slice(const Derivative& derivative,
                                                 const Tensor& points) const {
  Expression value;
  try {
    value = initial_value(problem_, {derivative.field, {derivative.orders[0]}});
  } catch (const NotCovered&) {
    return std::nullopt;
  }
  MultiIndex in_space = derivative.orders;
  in_space[0] = 0;
  const Program given({value.along(in_space)}, problem_.parameters, {derivative});
  return given(points, {})[0];
}

SampledSolution GridOutputs::from(std::vector<Tensor> values) const {
  for (Tensor& value : values) value = value.flatten();
  return at_points(grid_points(grid_coordinates(problem_)), values).reshaped(problem_.grid);
}

SampledSolution GridOutputs::at_points(const Tensor& points,
                                       const std::vector<Tensor>& values) const {
  SampledSolution solution;
  for (const Tensor& output : program_(points, values)) {
    const bool is_field = solution.fields.size() < problem_.fields.size();
    (is_field ? solution.fields : solution.scores).push_back(output);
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
  const std::vector<double> taken =
      integrate(system, start, times, fitted(control), observe, progress);
  if (steps) *steps = taken;
  return from(std::move(values));
}

}  // namespace residua
