#include "solvers/discretization/differences/unknowns.hpp"

#include <algorithm>
#include <format>

#include "equation/program.hpp"
#include "solvers/discretization/differences/assignment.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::differences {
namespace {

/// For each field, an equation that holds its highest time derivative, and as high a derivative of
/// it in space as can be.
std::vector<Expression> pair_off(const Problem& problem, const Unknowns& unknowns,
                                 const std::vector<Expression>& equations,
                                 const std::vector<std::vector<Derivative>>& named) {
  const int count = std::ssize(equations);
  const auto worth = [&](int field, int equation) -> std::optional<int> {
    const int in_time = highest_order(named[equation], field, 0);
    if (in_time < unknowns.time_orders[field]) return std::nullopt;
    int in_space = 0;
    for (const int axis : unknowns.space) in_space += highest_order(named[equation], field, axis);
    return in_space;
  };
  const auto equation_of = best_assignment(count, count, worth);
  if (!equation_of) {
    throw NotCovered(
        std::format("{} do not each have an equation of their own{}", join(problem.fields),
                    unknowns.marches ? " that holds the highest time derivative" : ""));
  }
  std::vector<Expression> paired;
  for (const int equation : *equation_of) paired.push_back(equations[equation]);
  return paired;
}

}  // namespace

bool Unknowns::is_state(const Derivative& derivative) const {
  return time_order(derivative) < std::max(time_orders[derivative.field], 1);
}

bool Unknowns::is_rate(const Derivative& derivative) const {
  return !is_state(derivative) && time_order(derivative) == time_orders[derivative.field];
}

bool Unknowns::names_only_states(const Expression& expression) const {
  return std::ranges::all_of(expression.derivatives(),
                             [&](const Derivative& derivative) { return is_state(derivative); });
}

int Unknowns::component_of(const Derivative& derivative) const {
  const int order = time_order(derivative) - (is_state(derivative) ? 0 : 1);
  return std::ranges::find(components, pure_derivative(derivative.field, 0, order)) -
         components.begin();
}

int Unknowns::last_component(int field) const {
  return component_of(pure_derivative(field, 0, time_orders[field]));
}

bool marches(const Problem& problem) {
  const auto bounds_time = [](const Family& family) {
    return family.role == Role::boundary && std::ranges::count(family.sides, 0, &Side::axis) > 0;
  };
  return problem.has_time() && !problem.axes.front().periodic &&
         std::ranges::none_of(problem.families, bounds_time);
}

Unknowns find_unknowns(const Problem& problem) {
  Unknowns unknowns{.marches = marches(problem)};
  for (int axis = unknowns.marches ? 1 : 0; axis < std::ssize(problem.axes); ++axis) {
    unknowns.space.push_back(axis);
  }
  std::vector<Expression> equations;
  std::vector<std::vector<Derivative>> named;
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    equations.push_back(family.residual);
    named.push_back(active_derivatives(family.residual, problem.parameters));
  }
  if (equations.size() != problem.fields.size()) {
    throw NotCovered(std::format("there are {} fields than equations",
                                 equations.size() < problem.fields.size() ? "more" : "fewer"));
  }

  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    int order = -1;
    for (const auto& derivatives : named) {
      order = std::max(order, highest_order(derivatives, field, 0));
    }
    if (order < 0) throw NotCovered("no equation holds " + problem.fields[field]);
    unknowns.time_orders.push_back(unknowns.marches ? order : 0);
    for (int k = 0; k < std::max(unknowns.time_orders.back(), 1); ++k) {
      unknowns.components.push_back(pure_derivative(field, 0, k));
    }
  }
  if (unknowns.marches && std::ranges::max(unknowns.time_orders) == 0) {
    throw NotCovered("[domain] has t, but no equation has a time derivative");
  }
  unknowns.equations = pair_off(problem, unknowns, equations, named);
  return unknowns;
}

Derivative pure_derivative(int field, int axis, int order) {
  Derivative derivative{.field = field};
  derivative.orders.at(axis) = order;
  return derivative;
}

std::vector<Derivative> active_derivatives(const Expression& expression,
                                           const Parameters& parameters) {
  std::vector<Derivative> named = expression.derivatives();
  std::erase_if(named, [&](const Derivative& derivative) {
    const Expression slope = expression.partial(derivative);
    return slope.is_constant() && constant_value(slope, parameters) == 0 &&
           !expression.branches_on(derivative);
  });
  return named;
}

int highest_order(const std::vector<Derivative>& derivatives, int field, int axis) {
  int order = -1;
  for (const Derivative& derivative : derivatives) {
    if (derivative.field == field) order = std::max(order, derivative.orders[axis]);
  }
  return order;
}

std::vector<int> orders_along(const Problem& problem, const Unknowns& unknowns, int axis) {
  std::vector<std::vector<Derivative>> named;
  named.reserve(unknowns.equations.size());
  for (const Expression& equation : unknowns.equations) {
    named.push_back(active_derivatives(equation, problem.parameters));
  }
  // The degree of the determinant of the system's symbol, if its terms do not cancel. Of equal
  // terms, that with each equation's own field counts.
  const int count = std::ssize(named);
  const auto worth = [&](int equation, int field) -> std::optional<int> {
    const int order = highest_order(named[equation], field, axis);
    if (order < 0) return std::nullopt;
    return order * (count + 1) + (equation == field ? 1 : 0);
  };
  const std::vector<int> field_of = best_assignment(count, count, worth).value();
  std::vector<int> orders(count);
  for (int e = 0; e < count; ++e) orders[e] = highest_order(named[e], field_of[e], axis);
  return orders;
}

}  // namespace residua::differences
