#include "solvers/discretization/incompressible_flow.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <span>

#include "core/random.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/probing.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

using Pair = std::array<int, 2>;

Derivative along(int field, std::initializer_list<int> axes) {
  Derivative derivative{.field = field};
  for (const int axis : axes) ++derivative.orders.at(axis);
  return derivative;
}

Expression term(int field, std::initializer_list<int> axes = {}) {
  return Expression::of(along(field, axes));
}

/// An expression's value where every field is zero, at one point.
double at_rest(const Problem& problem, const Expression& expression) {
  const Program program({expression}, problem.parameters, expression.derivatives());
  return program(points_inside(problem), {})[0][0].item<double>();
}

/// Whether a + offset = b for every velocity without divergence. `offset` has a value for each of
/// the `points_inside`.
bool agree(const Problem& problem, Pair axes, Pair velocity, const Expression& a,
           const Expression& b, const Tensor& offset = at::zeros({}, at::kDouble)) {
  const Program both({a, b}, problem.parameters);
  for (const double size : {1e-3, 1.0, 30.0}) {
    std::vector<Tensor> values;
    for (Derivative d : both.derivatives()) {
      // v_y = -u_x, and so for their derivatives.
      const bool is_bound = d.field == velocity[1] && d.orders[axes[1]] > 0;
      if (is_bound) {
        d.field = velocity[0];
        --d.orders[axes[1]];
        ++d.orders[axes[0]];
      }
      const std::string name =
          std::format("{} {} {} {}", d.field, d.orders[0], d.orders[1], d.orders[2]);
      values.push_back((is_bound ? -size : size) *
                       RandomStream(0).child(name).normal({probe_count}));
    }
    const std::vector<Tensor> found = both(points_inside(problem), values);
    if (!negligible(found[0] + offset - found[1], found[1].abs() + offset.abs())) return false;
  }
  return true;
}

/// The fields u and v for which an equation reads u_x + v_y = 0, if there are any.
std::optional<Pair> velocity_in(const Problem& problem, Pair axes, const Expression& residual) {
  const std::vector<Derivative> named = residual.derivatives();
  if (named.size() != 2 || named[0].field == named[1].field) return std::nullopt;
  for (const int first : {0, 1}) {
    const Pair velocity{named[first].field, named[1 - first].field};
    if (named[first] != along(velocity[0], {axes[0]}) ||
        named[1 - first] != along(velocity[1], {axes[1]})) {
      continue;
    }
    const double slope = at_rest(problem, residual.partial(named[0]));
    const Expression size = slope * Expression::of(named[0]);
    if (slope != 0 && agree(problem, axes, velocity, residual + size, size)) return velocity;
  }
  return std::nullopt;
}

IncompressibleFlow recognise(const Problem& problem, std::span<const Family> equations, Pair axes) {
  // The probes below could miss an obstacle that is small enough.
  for (const Family& equation : equations) {
    for (const Derivative& derivative : equation.residual.derivatives()) {
      if (!equation.residual.partial(derivative).names_coordinates()) continue;
      throw NotCovered(std::format(
          "`{}` is not the Navier-Stokes equation of one fluid with constant coefficients",
          equation.name));
    }
  }
  std::optional<Pair> found;
  for (const Family& equation : equations) {
    if (!found) found = velocity_in(problem, axes, equation.residual);
  }
  if (!found) throw NotCovered("no equation says that a velocity has no divergence");
  const Pair velocity = *found;
  const int pressure = 3 - velocity[0] - velocity[1];

  // Each equation of momentum, scaled so that the pressure's gradient has no factor.
  std::vector<Expression> momentum;
  std::vector<std::string> names;
  for (const int axis : axes) {
    const auto slope_in = [&](const Family& equation) {
      return at_rest(problem, equation.residual.partial(along(pressure, {axis})));
    };
    const auto equation = std::ranges::find_if(equations, slope_in);
    if (equation == equations.end()) {
      throw NotCovered(std::format("no equation holds {}_{}", problem.fields[pressure],
                                   problem.axes[axis].name));
    }
    momentum.push_back(equation->residual / slope_in(*equation));
    names.push_back(equation->name);
  }

  // The terms in u_y and u_yy are the same in every form of the first equation.
  const auto [x, y] = axes;
  const auto [u, v] = velocity;
  const auto slope = [&](const Derivative& d) { return at_rest(problem, momentum[0].partial(d)); };
  const double mass = problem.has_time() ? slope(along(u, {0})) : 0;
  const double inertia = at_rest(problem, momentum[0].partial(along(u, {y})).partial({v}));
  const double drag = slope({u});
  const double viscosity = -slope(along(u, {y, y}));

  std::vector<Derivative> named = momentum[0].derivatives();
  std::ranges::copy(momentum[1].derivatives(), std::back_inserter(named));
  const Program force({0 - momentum[0], 0 - momentum[1]}, problem.parameters, named);
  for (const int c : {0, 1}) {
    const int w = velocity[c];
    const Expression expected = mass * term(w, {0}) +
                                inertia * (term(u) * term(w, {x}) + term(v) * term(w, {y})) +
                                drag * term(w) + term(pressure, {axes[c]}) -
                                viscosity * (term(w, {x, x}) + term(w, {y, y}));
    const Tensor pushed = force(points_inside(problem), {})[c];
    if (!agree(problem, axes, velocity, momentum[c], expected, pushed)) {
      throw NotCovered(std::format(
          "`{}` is not the Navier-Stokes equation of one fluid with constant coefficients",
          names[c]));
    }
  }
  return {axes, velocity, pressure, mass, inertia, drag, viscosity, force};
}

}  // namespace

IncompressibleFlow as_incompressible_flow(const Problem& problem) {
  const int first = problem.has_time() ? 1 : 0;
  const auto equations = std::ranges::count(problem.families, Role::equation, &Family::role);
  if (std::ssize(problem.axes) != first + 2 || problem.fields.size() != 3 || equations != 3) {
    throw NotCovered("the problem is no incompressible flow in a plane");
  }
  require_continuous_fluxes(problem);
  try {
    return recognise(problem, std::span(problem.families).first(3), {first, first + 1});
  } catch (const std::domain_error&) {
    throw NotCovered("the equations are not defined for a fluid at rest");
  }
}

}  // namespace residua
