#include "jobs/prediction/continuous_solution.hpp"

#include <algorithm>

#include "equation/domain.hpp"
#include "equation/program.hpp"
#include "jobs/prediction/element_fields.hpp"
#include "jobs/prediction/grid_interpolant.hpp"

namespace residua {
namespace {

/// As a share of a shape's largest extent.
constexpr double boundary_slack = 1e-4;

bool is_scored_by_exact(const Value& settings, const Problem& problem) {
  const Value* solver = settings.find("reference.solver");
  return !problem.exact.empty() && !settings.find("reference.file") &&
         (!solver || *solver == Value("auto"));
}

}  // namespace

ContinuousSolution::ContinuousSolution(const TrainedModel& model)
    : settings_(model.settings()),
      problem_(model.problem()),
      axes_(problem_.axes),
      learned_(model.learned()),
      evaluate_([kept = std::make_shared<const TrainedModel>(model)](
                    const std::vector<Expression>& expressions, const Tensor& points) {
        return kept->values(expressions, points);
      }) {
  axes_.front().max = model.end();
}

ContinuousSolution::ContinuousSolution(Value settings)
    : settings_(std::move(settings)),
      problem_(read_problem(Settings(settings_))),
      axes_(problem_.axes) {}

void ContinuousSolution::take_fields(FieldValues fields) {
  evaluate_ = [fields = std::move(fields), parameters = problem_.parameters](
                  const std::vector<Expression>& expressions, const Tensor& points) {
    const Program program(expressions, parameters);
    std::vector<Tensor> inputs;
    for (const Derivative& derivative : program.derivatives()) {
      inputs.push_back(fields(derivative, points));
    }
    return at::stack(program(points, inputs));
  };
}

std::optional<ContinuousSolution> ContinuousSolution::of_reference(const Value& settings,
                                                                   const GridSolution& reference) {
  ContinuousSolution solution(settings);
  if (!is_scored_by_exact(settings, solution.problem_)) return between_points(settings, reference);
  solution.take_fields([exact = solution.problem_.exact, parameters = solution.problem_.parameters](
                           const Derivative& derivative, const Tensor& points) {
    return values_at(exact[derivative.field].along(derivative.orders), parameters, points);
  });
  return solution;
}

std::optional<ContinuousSolution> ContinuousSolution::between_points(const Value& settings,
                                                                     const GridSolution& solution) {
  ContinuousSolution continuous(settings);
  if (!solution.elements.empty()) {
    continuous.take_fields(element_fields(continuous.problem_, solution));
    return continuous;
  }
  if (solution.is_scattered || continuous.problem_.geometry) return std::nullopt;
  continuous.take_fields(grid_interpolant(continuous.problem_, solution));
  continuous.is_interpolated_ = true;
  for (std::size_t a = 0; a < continuous.axes_.size(); ++a) {
    if (is_periodic_line(continuous.axes_[a], solution.coordinates[a].values)) continue;
    continuous.axes_[a].periodic = false;
    continuous.axes_[a].min = solution.coordinates[a].values.min().item<double>();
    continuous.axes_[a].max = solution.coordinates[a].values.max().item<double>();
  }
  return continuous;
}

Tensor ContinuousSolution::values(const std::vector<Expression>& expressions,
                                  const Tensor& points) const {
  return values(expressions, points, are_in_shape(points));
}

Tensor ContinuousSolution::values(const std::vector<Expression>& expressions, const Tensor& points,
                                  const Tensor& in_shape) const {
  if (in_shape.all().item<bool>()) return evaluate_(expressions, points);
  Tensor all = at::full({std::ssize(expressions), points.size(0)}, NAN, at::kDouble);
  const Tensor rows = in_shape.nonzero().flatten();
  if (rows.numel() == 0) return all;
  return all.index_copy_(1, rows, evaluate_(expressions, points.index_select(0, rows)));
}

Tensor ContinuousSolution::are_in_shape(const Tensor& points) const {
  require_shape(points, {any_extent, std::ssize(axes_)}, "points");
  if (!problem_.geometry) return at::ones({points.size(0)}, at::kBool);
  const Geometry& geometry = *problem_.geometry;
  const Tensor own = geometry.coordinates_of(points).clone();
  for (int k = 0; k < geometry.dimension(); ++k) {
    const Axis& axis = problem_.axes[geometry.frame().axes[k]];
    if (axis.periodic)
      own.select(1, k).sub_(axis.min).remainder_(axis.max - axis.min).add_(axis.min);
  }
  Tensor inside = geometry.contains(own);
  const Tensor rest = inside.logical_not().nonzero().flatten();
  if (rest.numel() == 0) return inside;
  const Tensor distances = geometry.distances(own.index_select(0, rest));
  return inside.index_copy_(0, rest, distances < boundary_slack * geometry.frame().extent());
}

Tensor ContinuousSolution::are_beyond_axes(const Tensor& points) const {
  Tensor beyond = at::zeros({points.size(0)}, at::kBool);
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    if (axes_[a].periodic) continue;
    const double rounding = 1e-6 * (problem_.axes[a].max - problem_.axes[a].min);
    const Tensor x = points.select(1, a);
    beyond |= (x < axes_[a].min - rounding) | (x > axes_[a].max + rounding);
  }
  return beyond;
}

ContinuousSolution continuous_reference(const Value& settings, const GridSolution& reference,
                                        const Path& file) {
  if (auto solution = ContinuousSolution::of_reference(settings, reference)) return *solution;
  throw InputError(
      {.file = file,
       .cause = "the reference has values at its own points alone, and none between them",
       .remedy = "use a run, or a reference from [exact] or a solver; on a shape, solve for one "
                 "value of each range"});
}

}  // namespace residua
