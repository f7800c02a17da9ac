#include "solvers/discretization/differences/scheme.hpp"

#include <algorithm>
#include <format>

#include "equation/interfaces.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/differences/interfaces.hpp"
#include "solvers/discretization/differences/stencil.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::differences {
namespace {

/// With this share of h^5 u_xxxxxx, a centred u_x is the upwind difference of fifth order.
constexpr double damping = 1.0 / 60;

/// Centred differences do not damp the shortest waves of a first-order system, and walls make them
/// grow. So each of its equations gains Kreiss and Oliger's term, of fifth order in the spacing.
void damp_short_waves(std::vector<Expression>& equations, const Unknowns& unknowns, int axis,
                      const std::vector<int>& orders) {
  const auto inertia = [&](int field) {
    return unknowns.equations[field].partial(pure_derivative(field, 0, 1));
  };
  std::vector<int> waves;
  for (int field = 0; field < std::ssize(orders); ++field) {
    const bool has_inertia =
        std::ranges::count(unknowns.equations[field].derivatives(), pure_derivative(field, 0, 1));
    if (orders[field] == 1 && unknowns.time_orders[field] == 1 && has_inertia) {
      waves.push_back(field);
    }
  }
  // For u_t + A u_x, the squares of the speeds add up to sum_ef A_ef A_fe. The floor keeps the root
  // differentiable.
  const auto a = [&](int e, int f) {
    return unknowns.equations[e].partial(pure_derivative(f, axis, 1)) / inertia(e);
  };
  Expression squared = 1e-30;
  for (const int e : waves) {
    for (const int f : waves) {
      const Expression product = a(e, f) * a(f, e);
      squared = squared + where_less(product, 0, 0 - product, product);
    }
  }
  const Expression h = Expression::parameter(spacing_parameter(axis));
  const Expression viscosity = damping * power(squared, 0.5) * power(h, damping_order - 1);
  for (const int field : waves) {
    const Expression roughness = Expression::of(pure_derivative(field, axis, damping_order));
    equations[field] = equations[field] - inertia(field) * viscosity * roughness;
  }
}

/// Each component's rate is the next component, and a field's last row holds its equation.
std::vector<Rule> interior_rules(const Unknowns& unknowns,
                                 const std::vector<Expression>& equations) {
  std::vector<Rule> rules;
  for (int c = 0; c < std::ssize(unknowns.components); ++c) {
    const int field = unknowns.components[c].field;
    if (c == unknowns.last_component(field)) {
      rules.push_back({c, equations[field]});
    } else {
      rules.push_back({.component = c,
                       .residual = 0 - Expression::of(unknowns.components[c + 1]),
                       .adds_rate = true});
    }
  }
  return rules;
}

/// A condition on u in an equation for u_tt also gives u_t, once differentiated. Without that row,
/// the time stepper would have to differentiate it numerically.
void add_condition(std::vector<Rule>& rules, const Unknowns& unknowns, int field, Rule rule) {
  std::vector<Expression> residuals = {rule.residual};
  const int spare =
      unknowns.time_orders[field] - highest_order(rule.residual.derivatives(), field, 0);
  while (unknowns.marches && std::ssize(residuals) < spare) {
    const Expression differentiated = residuals.back().along(0);
    if (!unknowns.names_only_states(differentiated)) break;
    residuals.push_back(differentiated);
  }
  rule.component = unknowns.last_component(field) - static_cast<int>(residuals.size());
  for (const Expression& residual : residuals) {
    ++rule.component;
    rule.residual = residual;
    rules.push_back(rule);
  }
}

/// Whether the equations' orders say which rows the jump conditions across an axis take. In time,
/// those of an odd order would have to follow the waves.
bool can_be_cut(const Problem& problem, const Unknowns& unknowns, int axis) {
  const bool is_line = unknowns.space.size() == 1;
  return std::ranges::all_of(orders_along(problem, unknowns, axis), [&](int order) {
    return order % 2 == 0 ? is_line || order <= 2 : is_line && !unknowns.marches;
  });
}

/// Whether an equation differs between the two ends of a periodic axis.
bool has_seam(const Problem& problem, int axis) {
  const FieldValues ones = [](const Derivative& /*d*/, const Tensor& points) {
    return at::ones({points.size(0)}, at::kDouble);
  };
  return problem.axes[axis].periodic &&
         std::ranges::any_of(problem.families, [&](const Family& family) {
           return family.role == Role::equation &&
                  gap_between_ends(family.residual, problem, axis, ones) > 1e-9;
         });
}

/// At each cut, and where the ends of a periodic axis meet. They take rows on the two sides in
/// turn.
void add_jump_conditions(const Problem& problem, Scheme& scheme, int axis,
                         const std::vector<SideCondition>& conditions) {
  const Unknowns& unknowns = scheme.unknowns;
  std::vector<std::optional<int>> cuts(problem.axes[axis].periodic ? 1 : 0);
  for (int k = 0; k < std::ssize(scheme.cuts.at(axis)); ++k) cuts.emplace_back(k);
  const std::vector<int> orders = orders_along(problem, unknowns, axis);
  for (int field = 0; field < std::ssize(orders); ++field) {
    const auto quantities =
        continuous_quantities(unknowns.equations[field], field, axis, orders[field]);
    // An odd order leaves one row over, which each piece must give up at the same end.
    const bool starts_at_max = std::ranges::any_of(conditions, [&](const SideCondition& c) {
      return c.field == field && c.rows.side == Side{axis, true} &&
             2 * c.rows.depth + 1 == orders[field];
    });
    for (const std::optional<int> cut : cuts) {
      for (int j = 0; j < orders[field]; ++j) {
        add_condition(scheme.rules, unknowns, field,
                      {.residual = quantities[j],
                       .rows = Layer{{axis, (j % 2 == 0) == starts_at_max}, j / 2, cut},
                       .place = Layer{{axis, true}, 0, cut},
                       .across = Layer{{axis, false}, 0, cut}});
      }
    }
  }
}

/// The conditions on all sides. Those with the lowest derivatives come last, and so hold in
/// corners.
std::vector<SideCondition> all_conditions(const Problem& problem, const Scheme& scheme) {
  const Unknowns& unknowns = scheme.unknowns;
  std::vector<SideCondition> conditions;
  for (const int axis : unknowns.space) {
    if (problem.axes[axis].periodic) continue;
    const std::vector<SideCondition> placed =
        place_conditions(problem, unknowns, axis, scheme.columns);
    conditions.insert(conditions.end(), placed.begin(), placed.end());
  }
  for (const SideCondition& condition : conditions) {
    const auto crosses = [&](const SideCondition& c) { return c.side.axis != condition.side.axis; };
    if (condition.rows.depth > 0 && std::ranges::any_of(conditions, crosses)) {
      throw NotCovered("an equation is above second order in a box with corners");
    }
  }
  std::ranges::stable_sort(conditions, std::greater{}, [](const SideCondition& condition) {
    int order = 0;
    for (const Derivative& d : condition.residual.derivatives()) {
      order = std::max(order, total_order(d.orders));
    }
    return order;
  });
  return conditions;
}

void require_known_time_derivatives(const Problem& problem, const Unknowns& unknowns) {
  for (const Family& family : problem.families) {
    for (const Derivative& d : active_derivatives(family.residual, problem.parameters)) {
      if (unknowns.is_state(d) || (unknowns.is_rate(d) && family.role != Role::initial)) continue;
      throw NotCovered(
          std::format("`{}` holds {}, which is too high a time derivative for the "
                      "equations",
                      family.name, written(d, problem)));
    }
  }
}

/// [initial] for each component, and zero for a field without a time derivative.
std::vector<Rule> initial_rules(const Problem& problem, const Unknowns& unknowns) {
  std::vector<Rule> rules;
  for (const Derivative& component : unknowns.components) {
    const std::string name = written(component, problem);
    const auto family = std::ranges::find(problem.families, "initial_" + name, &Family::name);
    const bool is_given = family != problem.families.end() && family->role == Role::initial;
    const bool evolves = unknowns.time_orders[component.field] > 0;
    if (evolves && !is_given) throw NotCovered("[initial] does not give " + name);
    if (!evolves && is_given) {
      throw NotCovered("[initial] gives " + name + ", which the equations already determine");
    }
    rules.push_back(
        {static_cast<int>(rules.size()), is_given ? family->residual : Expression::of(component)});
  }
  return rules;
}

std::vector<Rule> start_rules(const Problem& problem, const Scheme& scheme) {
  const Unknowns& unknowns = scheme.unknowns;
  std::vector<Rule> rules = scheme.rules;
  for (Rule& rule : rules) {
    const auto named = active_derivatives(rule.residual, scheme.parameters);
    const auto is_state = [&](const Derivative& d) { return unknowns.is_state(d); };
    if (!rule.adds_rate && std::ranges::all_of(named, is_state)) continue;
    const int field = unknowns.components[rule.component].field;
    if (unknowns.time_orders[field] == 0) {
      throw NotCovered(std::format("{} has no time derivative, but is given by another field's",
                                   problem.fields[field]));
    }
    rule = {rule.component, scheme.guess[rule.component].residual, rule.rows};
  }
  return rules;
}

/// The side conditions, joined as smoothly as can be: each equation keeps only its order.
std::vector<Rule> lifting_rules(const Problem& problem, const Scheme& scheme) {
  std::vector<Rule> rules = scheme.rules;
  std::vector<Expression> sums(problem.fields.size());
  for (const int axis : scheme.unknowns.space) {
    const std::vector<int> orders = orders_along(problem, scheme.unknowns, axis);
    for (int field = 0; field < std::ssize(orders); ++field) {
      sums[field] = sums[field] + Expression::of(pure_derivative(field, axis, orders[field]));
    }
  }
  for (std::size_t field = 0; field < sums.size(); ++field) rules[field].residual = sums[field];
  return rules;
}

Scheme unchecked_scheme(const Problem& problem, const Tensor& columns, const Cuts& wanted) {
  Scheme scheme{.axes = problem.axes,
                .parameters = problem.parameters,
                .unknowns = find_unknowns(problem),
                .columns = columns};
  const Unknowns& unknowns = scheme.unknowns;
  require_known_time_derivatives(problem, unknowns);

  std::vector<Expression> equations = unknowns.equations;
  for (const int axis : unknowns.space) {
    scheme.parameters[spacing_parameter(axis)] = 1;
    damp_short_waves(equations, unknowns, axis, orders_along(problem, unknowns, axis));
  }
  scheme.rules = interior_rules(unknowns, equations);
  for (const auto& [axis, planes] : wanted) {
    if (can_be_cut(problem, unknowns, axis)) scheme.cuts[axis] = planes;
  }
  // Without planes to cut at, a grid fine enough for three axes is too dear to factorise.
  if (unknowns.space.size() > 2 &&
      (problem.has_time() || level_sets(problem).empty() || scheme.cuts.empty())) {
    throw NotCovered(problem.has_time() && !unknowns.marches
                         ? "with two axes in space, time must start from [initial] alone"
                         : "there are three axes in space");
  }
  const std::vector<SideCondition> conditions = all_conditions(problem, scheme);
  for (const auto& [axis, places] : scheme.cuts)
    add_jump_conditions(problem, scheme, axis, conditions);
  for (const auto& [residual, side, field, rows] : conditions) {
    add_condition(scheme.rules, unknowns, field,
                  {.residual = residual, .rows = rows, .place = Layer{side}});
  }
  if (unknowns.marches) {
    scheme.guess = initial_rules(problem, unknowns);
    scheme.start = start_rules(problem, scheme);
  } else {
    scheme.guess = lifting_rules(problem, scheme);
  }
  return scheme;
}

Scheme checked_scheme(const Problem& problem, const Tensor& columns, const Cuts& wanted) {
  try {
    Scheme scheme = unchecked_scheme(problem, columns, wanted);
    const auto is_cut = [&](const Expression& level) {
      const std::vector<int> axes = axes_named(level);
      return axes.size() == 1 && scheme.cuts.contains(axes.front());
    };
    require_continuous_fluxes(problem, is_cut, columns.defined() ? columns.size(-1) : 0);
    for (const Rule& rule : scheme.rules) {
      std::vector<Expression> parts = {rule.residual};
      for (const Derivative& d : rule.residual.derivatives()) {
        parts.push_back(rule.residual.partial(d));
      }
      const Program compiled(parts, scheme.parameters);
    }
    return scheme;
  } catch (const std::domain_error&) {
    throw NotCovered("differentiating an equation or a condition gives no finite number");
  }
}

}  // namespace

Scheme make_scheme(const Problem& problem, const Tensor& columns) {
  return checked_scheme(problem, columns, {});
}

Cuts wanted_cuts(const Problem& problem, const DataScales& scales) {
  Cuts cuts;
  for (int axis = marches(problem) ? 1 : 0; axis < std::ssize(problem.axes); ++axis) {
    const std::vector<double> planes = planes_across(problem, axis);
    if (planes.empty() && scales.along(axis).empty() && !has_seam(problem, axis)) continue;
    cuts[axis] = planes;
  }
  return cuts;
}

Scheme fitted_scheme(const Problem& problem, const Cuts& wanted, const Tensor& columns) {
  return checked_scheme(problem, columns, wanted);
}

BoxGrid fitted_grid(BoxGrid even, const std::vector<int>& axes, const Cuts& cuts,
                    const DataScales& scales, int64_t least) {
  for (std::size_t k = 0; k < axes.size(); ++k) {
    GridLine& line = even.lines[k];
    const auto places = cuts.find(axes[k]);
    const bool is_cut = places != cuts.end();
    if (!is_cut && (line.is_periodic() || scales.along(axes[k]).empty())) continue;
    line = scales.fitted_line(axes[k], is_cut ? places->second : std::vector<double>(),
                              line.cells(), least);
  }
  return even;
}

std::string spacing_parameter(int axis) { return std::format("spacing {}", axis); }

Parameters with_spacings(Parameters parameters, const Unknowns& unknowns, const BoxGrid& grid) {
  for (std::size_t k = 0; k < unknowns.space.size(); ++k) {
    parameters[spacing_parameter(unknowns.space[k])] = grid.lines[k].spacing();
  }
  return parameters;
}

}  // namespace residua::differences
