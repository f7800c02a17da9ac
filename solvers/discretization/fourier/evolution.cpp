#include "solvers/discretization/fourier/evolution.hpp"

#include <algorithm>
#include <format>

#include "equation/conditions.hpp"
#include "equation/printer.hpp"
#include "solvers/discretization/flux_jumps.hpp"

namespace residua {
namespace {

Derivative in_time(int field, int order) { return {field, {order}}; }

std::vector<const Family*> families_in(const Problem& problem, Role role) {
  std::vector<const Family*> found;
  for (const Family& family : problem.families) {
    if (family.role == role) found.push_back(&family);
  }
  return found;
}

Component make_component(const Problem& problem, const Derivative& unknown, const Expression& rate,
                         std::vector<Derivative> vanishing) {
  std::vector<LinearTerm> linear;
  std::vector<Expression> slopes;
  for (const Derivative& derivative : rate.derivatives()) {
    if (std::ranges::count(vanishing, derivative) > 0) continue;
    const Expression slope = rate.partial(derivative);
    if (slope.is_constant() && !rate.branches_on(derivative)) {
      linear.push_back({constant_value(slope, problem.parameters), derivative});
      vanishing.push_back(derivative);
    } else {
      slopes.push_back(slope);
    }
  }
  return {.unknown = unknown,
          .linear = std::move(linear),
          .rest = Program({rate}, problem.parameters, vanishing),
          .start = Program({initial_value(problem, unknown)}, problem.parameters, {unknown}),
          .slopes = Program(slopes, problem.parameters, vanishing)};
}

}  // namespace

Expression solve_for(const Problem& problem, const Derivative& highest,
                     const std::vector<int>& orders) {
  const auto is_highest = [&](const Derivative& d) { return d.orders[0] == orders[d.field]; };
  for (const Family* equation : families_in(problem, Role::equation)) {
    std::vector<Derivative> named = equation->residual.derivatives();
    std::erase_if(named, std::not_fn(is_highest));
    if (named != std::vector{highest}) continue;
    // r = a w + r(w = 0), so w = -r(w = 0) / a.
    const Expression a = equation->residual.partial(highest);
    if (std::ranges::none_of(a.derivatives(), is_highest)) return (0 - equation->residual) / a;
  }
  throw NotCovered(std::format("no equation gives {} explicitly", written(highest, problem)));
}

Expression initial_value(const Problem& problem, const Derivative& unknown) {
  for (const Family* family : families_in(problem, Role::initial)) {
    if (family->residual.derivatives() == std::vector{unknown} &&
        family->residual.partial(unknown).is_constant()) {
      return (0 - family->residual) / family->residual.partial(unknown);
    }
  }
  throw NotCovered(std::format("[initial] does not give {} as a function of the coordinates",
                               written(unknown, problem)));
}

int Evolution::component_of(const Derivative& derivative) const {
  const auto found = std::ranges::find(components, in_time(derivative.field, derivative.orders[0]),
                                       &Component::unknown);
  return found == components.end() ? -1 : static_cast<int>(found - components.begin());
}

Evolution as_evolution(const Problem& problem, int64_t columns) {
  if (!problem.has_time()) throw NotCovered("the problem is steady");
  if (problem.axes.front().periodic) throw NotCovered("time is periodic");
  if (families_in(problem, Role::equation).size() != problem.fields.size()) {
    throw NotCovered("there is not one equation per field");
  }
  require_continuous_fluxes(problem, {}, columns);
  const std::vector<int> orders = equation_orders(problem, 0);
  if (const auto still = std::ranges::find(orders, 0); still != orders.end()) {
    throw NotCovered(problem.fields[still - orders.begin()] + " has no time derivative");
  }

  Evolution evolution;
  for (int field = 0; field < std::ssize(orders); ++field) {
    const Derivative highest = in_time(field, orders[field]);
    try {
      const Expression rate = solve_for(problem, highest, orders);
      for (int order = 1; order < orders[field]; ++order) {
        evolution.components.push_back(make_component(problem, in_time(field, order - 1),
                                                      Expression::of(in_time(field, order)), {}));
      }
      evolution.components.push_back(
          make_component(problem, in_time(field, orders[field] - 1), rate, {highest}));
    } catch (const std::domain_error&) {
      throw NotCovered("solving for " + written(highest, problem) + " divides by zero");
    }
  }
  if (families_in(problem, Role::initial).size() != evolution.components.size()) {
    throw NotCovered("[initial] gives more than the equations leave free");
  }
  return evolution;
}

}  // namespace residua
