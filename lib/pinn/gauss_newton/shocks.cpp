#include "pinn/gauss_newton/shocks.hpp"

#include <algorithm>
#include <span>

#include "equation/axes.hpp"
#include "nets/jet_shape.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

constexpr int64_t front_probes = 8192;
/// A field that changes by its range within this share of an axis has a front.
constexpr double front_share = 0.01;
/// The error that is put down to shocks whose speeds the equations leave open.
constexpr double unknown_speed_error = 0.3;

std::vector<Expression> derivatives_along(const Problem& problem, int axis, int order) {
  std::vector<Expression> derivatives = field_expressions(problem);
  for (Expression& field : derivatives) field = field.along(along(axis, order));
  return derivatives;
}

/// Over the fields and the axes of space, the least share of an axis within which a field changes
/// by its range, at one end of a window.
double thinnest_front(const Problem& problem, const TrainedWindow& window, const Side& end,
                      const FieldValues& fields) {
  const Tensor points = draw_stratified_points(
      Place(problem, {end}).within(window.axes_of(problem)), front_probes, RandomStream(0));
  double thinnest = INFINITY;
  for (const auto& [field, size] : window.scales.sizes) {
    const Tensor values = fields({.field = field}, points);
    // What is still flat but for the error of its fit has no front.
    const double range = std::max((values.max() - values.min()).item<double>(), size);
    for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
      const auto slope = fields({field, along(a, 1)}, points).abs().max().item<double>();
      thinnest = std::min(thinnest, range / slope / (problem.axes[a].max - problem.axes[a].min));
    }
  }
  return thinnest;
}

}  // namespace

void capture_shocks(Solution& solution, int64_t window) {
  const Problem& problem = solution.problem;
  const FittedWindow& own = solution.windows[window];
  if (!own.structure->can_form_shocks || own.viscosity.length > 0) return;
  const FieldValues fields = [&](const Derivative& derivative, const Tensor& points) {
    return own.values({Expression::of(derivative)}, problem, points)[0];
  };
  const double width = thinnest_front(problem, own, {.at_max = true}, fields);
  // A front that is steep from the start may be no shock.
  if (width >= front_share ||
      3 * width >= thinnest_front(problem, solution.windows[0], {}, initial_fields(problem))) {
    return;
  }
  const Viscosity viscosity =
      viscosity_for(problem, fields, Place(problem).within(own.axes_of(problem)).probes());
  for (FittedWindow& later : std::span(solution.windows).subspan(window)) {
    if (later.viscosity.length == 0) later.viscosity = viscosity;
  }
}

void sharpen_shocks(Solution& solution) {
  constexpr double loosest_fit = 1.5e-3;
  const auto is_loose = [](const FittedWindow& window) { return window.residual > loosest_fit; };
  if (std::ranges::any_of(solution.windows, is_loose)) return;
  for (FittedWindow& window : solution.windows) window.viscosity.length /= 2;
}

double viscous_error(const Problem& problem, const std::vector<FittedWindow>& windows) {
  const auto first = std::ranges::find_if(
      windows, [](const FittedWindow& window) { return window.viscosity.length > 0; });
  if (first == windows.end()) return 0;
  std::vector<Axis> axes = problem.axes;
  axes.front().max = windows.back().end;
  const Tensor points =
      draw_stratified_points(Place(problem).within(axes), 2 * front_probes, RandomStream(0));
  const auto values_of = [&](const std::vector<Expression>& expressions) {
    return piecewise_values({windows.begin(), windows.end()}, expressions, problem, points);
  };
  const Tensor fields = values_of(field_expressions(problem));
  const Viscosity& viscosity = windows.back().viscosity;
  const Tensor spread =
      viscosity.speed * viscosity.length * (points.select(1, 0) - first->start).clamp_min(0);
  const Tensor half_range = (fields.amax(1, true) - fields.amin(1, true)) / 2;
  Tensor errors = at::zeros_like(fields);
  for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
    // Diffusion adds up where a field is smooth. Beside a front, the error is the tail that is
    // left.
    const Tensor slopes = values_of(derivatives_along(problem, a, 1));
    const Tensor bends = values_of(derivatives_along(problem, a, 2)).abs();
    errors = errors.maximum((spread * bends).fmin(slopes.square() / bends).minimum(half_range / 2));
  }
  const Tensor relative = errors.square().mean(1).sqrt() / fields.std(1);
  return std::max(relative.nan_to_num(0, 0, 0).max().item<double>(),
                  is_conservative(problem) ? 0 : unknown_speed_error);
}

}  // namespace residua
