#include "solvers/discretization/differences/side_conditions.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "equation/printer.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/differences/assignment.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::differences {
namespace {

/// Rows of a field's equation that a condition may take.
struct Vacancy {
  int field = 0;
  int depth = 0;
  std::optional<Side> side{};  ///< None: beside whichever side has a condition for it.
  bool is_required = false;
};

std::vector<Vacancy> vacancies_of(const Unknowns& unknowns, int axis,
                                  const std::vector<int>& orders) {
  std::vector<Vacancy> vacancies;
  for (int field = 0; field < std::ssize(orders); ++field) {
    const int half = orders[field] / 2;
    const bool is_odd = orders[field] % 2 == 1;
    for (const Side side : {Side{axis, false}, Side{axis, true}}) {
      for (int depth = 0; depth < half; ++depth) vacancies.push_back({field, depth, side, true});
      // In time, one field may be given on both sides, as the pressure is for sound in a pipe.
      if (is_odd && unknowns.marches) vacancies.push_back({field, half, side});
    }
    if (is_odd && !unknowns.marches) vacancies.push_back({field, half});
  }
  return vacancies;
}

void require_count(const Problem& problem, int axis, const std::vector<SideCondition>& conditions,
                   int needed) {
  if (std::ssize(conditions) == needed) return;
  const auto on = [&](bool at_max) {
    const Side side{axis, at_max};
    return std::format("{} on {}", std::ranges::count(conditions, side, &SideCondition::side),
                       written(side, problem));
  };
  throw NotCovered(
      std::format("the equations need {} side condition{} along {}, but have {} and {}", needed,
                  needed == 1 ? "" : "s", problem.axes[axis].name, on(false), on(true)));
}

/// In u_t + a u_x, waves enter where a points inwards, and in u_t + a u_xxx where it points
/// outwards. That side needs the odd condition. Speeds that depend on the solution are not checked.
void require_inflow_condition(const Problem& problem, const Unknowns& unknowns, int field,
                              int order, const Side& side,
                              const std::vector<SideCondition>& conditions, const Tensor& columns) {
  const Expression& equation = unknowns.equations[field];
  const Derivative highest = pure_derivative(field, side.axis, order);
  const Derivative rate = pure_derivative(field, 0, 1);
  const std::vector<Derivative> named = equation.derivatives();
  const auto is_rival = [&](const Derivative& d) {
    return d != highest && d != rate && (d.orders[side.axis] >= order || d.orders[0] > 0);
  };
  const auto fills_it = [&](const SideCondition& c) {
    return c.field == field && c.side == side && c.rows.depth == order / 2;
  };
  if (std::ranges::any_of(named, is_rival) || std::ranges::any_of(conditions, fills_it)) return;
  const Program speed({equation.partial(highest) * equation.partial(rate)}, problem.parameters);
  if (!speed.derivatives().empty()) return;

  const Axis& axis = problem.axes[side.axis];
  std::vector<Tensor> face = grid_coordinates(problem);
  face[side.axis] = at::full({1}, side.at_max ? axis.max : axis.min, at::kDouble);
  Tensor points = grid_points(face);
  if (columns.defined()) {
    const Tensor on_side = columns.narrow(side.axis - 1, side.at_max ? -1 : 0, 1).flatten(0, -2);
    points = at::cat({points, on_side.repeat({problem.grid.front(), 1})}, 1);
  }
  const Tensor inwards = speed(points, {})[0] * (side.at_max == (order == 3) ? 1 : -1);
  constexpr double rounding = 1e-12;
  if (inwards.max().item<double>() > rounding * std::max(inwards.abs().max().item<double>(), 1.0)) {
    throw NotCovered(std::format("{} flows in through {}, which lacks a condition for it",
                                 problem.fields[field], written(side, problem)));
  }
}

}  // namespace

std::vector<SideCondition> place_conditions(const Problem& problem, const Unknowns& unknowns,
                                            int axis, const Tensor& columns) {
  std::vector<SideCondition> conditions;
  std::vector<std::vector<Derivative>> named;
  for (const Family& family : problem.families) {
    for (const Side& side : family.sides) {
      if (side.axis != axis) continue;
      conditions.push_back({.residual = family.residual, .side = side});
      named.push_back(active_derivatives(family.residual, problem.parameters));
    }
  }
  const std::vector<int> orders = orders_along(problem, unknowns, axis);
  require_count(problem, axis, conditions, std::reduce(orders.begin(), orders.end()));

  // An ordinary differential equation takes its conditions on any field, at either end.
  const bool is_ordinary = !unknowns.marches && unknowns.space.size() == 1;
  const std::vector<Vacancy> vacancies = vacancies_of(unknowns, axis, orders);
  const auto worth = [&](int c, int v) -> std::optional<int> {
    const Vacancy& vacancy = vacancies[v];
    const bool is_beside = !vacancy.side || vacancy.side == conditions[c].side;
    const int across = highest_order(named[c], vacancy.field, axis);
    if (!is_ordinary && (!is_beside || across < 0)) return std::nullopt;
    // A condition that evolves the wall's own value belongs in the wall's own row.
    const bool evolves = vacancy.depth == 0 && !unknowns.names_only_states(conditions[c].residual);
    return 10'000 * vacancy.is_required + 100 * is_beside + 10 * (across + 1) + evolves;
  };
  const auto taken = best_assignment(std::ssize(conditions), std::ssize(vacancies), worth);
  const auto is_required = [&](int v) { return vacancies[v].is_required; };
  if (!taken || std::ranges::count_if(*taken, is_required) !=
                    std::ranges::count(vacancies, true, &Vacancy::is_required)) {
    throw NotCovered(std::format(
        "the conditions on {} and {} do not give each field its share on each side, which is one "
        "for an equation of second order and two for one of fourth",
        written(Side{axis, false}, problem), written(Side{axis, true}, problem)));
  }
  for (std::size_t c = 0; c < conditions.size(); ++c) {
    const Vacancy& vacancy = vacancies[(*taken)[c]];
    conditions[c].field = vacancy.field;
    conditions[c].rows = {vacancy.side.value_or(conditions[c].side), vacancy.depth};
  }

  for (int field = 0; field < std::ssize(orders); ++field) {
    if (unknowns.time_orders[field] != 1 || orders[field] % 2 == 0) continue;
    for (const bool at_max : {false, true}) {
      require_inflow_condition(problem, unknowns, field, orders[field], {axis, at_max}, conditions,
                               columns);
    }
  }
  return conditions;
}

}  // namespace residua::differences
