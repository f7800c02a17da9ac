#include "solvers/discretization/differences/interfaces.hpp"

#include <algorithm>
#include <optional>

#include "equation/bounds.hpp"
#include "equation/interfaces.hpp"
#include "equation/program.hpp"

namespace residua::differences {
namespace {

bool is_zero(const Expression& factor) {
  return factor.is_constant() && !factor.names_parameters() && constant_value(factor, {}) == 0;
}

/// An equation integrated across a plane, where only its most singular terms count, and without the
/// factor that they share.
Expression integrated(const Expression& equation, int field, int axis, int order) {
  const FluxForm form = equation.flux_form();
  Expression integral;
  std::optional<Expression> shared;
  bool has_fluxes = false;
  for (const auto& [factor, along, flux] : form.divergences) {
    if (along != axis || is_zero(factor)) continue;
    has_fluxes = true;
    integral = integral + factor * flux;
    const auto is_leading = [&](const Derivative& d) { return d.orders[axis] == order - 1; };
    if (std::ranges::any_of(flux.derivatives(), is_leading)) {
      shared = shared.value_or(0) + where_less(factor, 0, 0 - factor, factor);
    }
  }
  std::vector<Derivative> highest = form.rest.derivatives();
  std::erase_if(highest, [&](const Derivative& d) { return d.orders[axis] != order; });
  std::ranges::stable_partition(highest, [&](const Derivative& d) { return d.field == field; });
  // Without a flux nothing is singular, and each highest derivative is bounded by itself.
  if (!has_fluxes && !highest.empty()) {
    --highest.front().orders[axis];
    return Expression::of(highest.front());
  }
  for (Derivative d : highest) {
    const Expression slope = form.rest.partial(d);
    --d.orders[axis];
    integral = integral + slope * Expression::of(d);
    if (!shared) shared = slope;
  }
  return integral / shared.value_or(1);
}

}  // namespace

std::vector<double> planes_across(const Problem& problem, int axis) {
  const Axis& span = problem.axes[axis];
  std::vector<double> places;
  for (const Family& family : problem.families) {
    if (family.role != Role::equation && family.role != Role::initial) continue;
    for (const Expression& level : level_sets(family.residual)) {
      if (axes_named(level) != std::vector{axis}) continue;
      std::ranges::copy(crossings_of(level, problem.parameters, box_of(problem.axes)),
                        std::back_inserter(places));
    }
  }
  const double rounding =
      1e-10 * std::max({span.max - span.min, std::abs(span.min), std::abs(span.max)});
  std::erase_if(places, [&](double x) { return std::min(x - span.min, span.max - x) < rounding; });
  std::ranges::sort(places);
  const auto is_same = [&](double a, double b) { return b - a < rounding; };
  places.erase(std::unique(places.begin(), places.end(), is_same), places.end());
  return places;
}

std::vector<Expression> continuous_quantities(Expression equation, int field, int axis, int order) {
  std::vector<Expression> quantities;
  for (; order > 0; --order) {
    equation = quantities.emplace_back(integrated(equation, field, axis, order));
  }
  return quantities;
}

}  // namespace residua::differences
