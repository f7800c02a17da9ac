#include "solvers/discretization/elements/weak_form.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "equation/conditions.hpp"
#include "equation/interfaces.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/terms.hpp"
#include "geometry/geometry.hpp"
#include "solvers/discretization/differences/assignment.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/fourier/evolution.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::elements {
namespace {

bool has_branches(const Expression& expression) { return !branch_conditions(expression).empty(); }
bool names_time(const Expression& expression) {
  return std::ranges::count(axes_named(expression), 0) > 0;
}

}  // namespace

WeakForm::WeakForm(Problem problem) : problem_(std::move(problem)) {
  require_domain();
  time_orders_ =
      problem_.has_time() ? equation_orders(problem_, 0) : std::vector<int>(problem_.fields.size());
  if (std::ranges::max(time_orders_) > 2) throw NotCovered("it is of over second order in time");
  std::vector<Balance> balances;
  for (const Family& family : problem_.families) {
    if (family.role == Role::equation) balances.push_back(balance_of(family));
    if (family.role != Role::initial) is_linear_ &= residua::is_linear(family.residual);
  }
  if (balances.size() != problem_.fields.size()) {
    throw NotCovered("there is not one equation per field");
  }
  pair_with_fields(balances);
  require_continuous_fluxes(problem_, [&](const Expression& level) {
    return !problem_.has_time() || !names_time(level);
  });
  problem_.parameters[diffusion_scale] = 1;

  for (int field = 0; field < std::ssize(balances_); ++field) {
    const int row = last_component(field);
    cell_terms_.push_back({{row}, balances_[field].source});
    for (int a = 0; a < dimension(); ++a) {
      cell_terms_.push_back({{row, a}, balances_[field].fluxes[a]});
    }
  }
  std::erase_if(cell_terms_, [](const WeakTerm& term) { return is_zero(term.coefficient); });
  for (int c = 0; problem_.has_time() && c < std::ssize(components_); ++c) {
    const Derivative& unknown = components_[c].derivative;
    const Expression given = components_[c].has_rate
                                 ? initial_value(problem_, unknown).substituted({{unknown, 0}})
                                 : Expression();
    initial_terms_.push_back({{c}, Expression::of(unknown) - given});
  }
  read_conditions();
  if (!problem_.geometry) require_conditions_on_box();
}

void WeakForm::require_domain() const {
  if (std::ranges::any_of(problem_.axes, &Axis::is_parameter)) {
    throw NotCovered("a parameter has a range");
  }
  if (dimension() < 2 || dimension() > 3 ||
      (problem_.geometry && problem_.geometry->dimension() != dimension())) {
    throw NotCovered("the domain has neither two nor three axes in space");
  }
  if (problem_.has_time() && problem_.axes.front().periodic) throw NotCovered("time is periodic");
}

int WeakForm::order_in_space(const Derivative& derivative) const {
  return total_order(derivative.orders) - (problem_.has_time() ? derivative.orders[0] : 0);
}

Derivative WeakForm::slope_of(int field, int axis) const {
  Derivative slope{.field = field};
  slope.orders.at(first_axis() + axis) = 1;
  return slope;
}

WeakForm::Balance WeakForm::balance_of(const Family& equation) const {
  const auto order_of = [&](const Expression& expression) {
    int order = 0;
    for (const Derivative& d : expression.derivatives()) order = std::max(order, order_in_space(d));
    return order;
  };
  const auto refusal = [&](const char* why) {
    return NotCovered(std::format("`{}` {}", equation.name, why));
  };
  if (order_of(equation.residual) > 2) throw refusal("is of over second order in space");

  // 1. A divergence stays one if it is of second order, or may jump.
  auto [rest, written_terms] = equation.residual.flux_form();
  rest = rest.written_as({});
  std::vector<Divergence> terms;
  for (const auto& [factor, axis, flux] : written_terms) {
    if (is_zero(factor)) continue;
    if (std::ranges::any_of(divergences_in(flux), has_branches, &Divergence::flux)) {
      throw refusal("has a branch within two levels of `diff`");
    }
    const bool is_in_time = axis < first_axis();
    if (is_in_time && std::ranges::any_of(level_sets(flux), names_time)) {
      throw refusal("differentiates a step in time");
    }
    if (is_in_time || (order_of(flux) == 0 && !has_branches(flux))) {
      rest = rest + factor.written_as({}) * flux.along(axis);
    } else {
      terms.push_back({factor.written_as({}), axis, flux.written_as({})});
    }
  }

  // 2. So is each second derivative that is written out; a mixed one is half of two.
  std::map<Derivative, Expression> taken;
  for (const Derivative& d : rest.derivatives()) {
    if (order_in_space(d) < 2) continue;
    if (rest.branches_on(d)) throw refusal("is not linear in its second derivatives");
    taken[d] = 0;
    for (int axis = first_axis(); axis < std::ssize(problem_.axes); ++axis) {
      if (d.orders[axis] == 0) continue;
      Derivative lower = d;
      --lower.orders[axis];
      terms.push_back({rest.partial(d) * (d.orders[axis] / 2.0), axis, Expression::of(lower)});
    }
  }
  if (std::ranges::any_of(terms, [&](const Divergence& t) { return order_of(t.factor) > 0; })) {
    throw refusal("multiplies a second derivative by another derivative, outside `diff`");
  }
  rest = rest.substituted(taken);

  // 3. A factor that jumps is divided out, since it is the flux alone that is continuous.
  if (const auto first = std::ranges::find_if(terms, has_branches, &Divergence::factor);
      first != terms.end()) {
    const Expression divisor = first->factor;
    rest = rest / divisor;
    for (Divergence& term : terms) term.factor = term.factor / divisor;
    const Tensor values =
        values_at(divisor, problem_.parameters, probe_points(problem_.axes), arbitrary_fields);
    if ((values == 0).any().item<bool>() ||
        std::ranges::any_of(terms, has_branches, &Divergence::factor)) {
      throw refusal("has second derivatives whose factors jump unequally, or to zero");
    }
  }

  // 4. c dF/dx = d(c F)/dx - F dc/dx.
  Balance balance{rest, std::vector<Expression>(dimension())};
  for (auto [factor, axis, flux] : terms) {
    if (order_of(flux) > 0) factor = factor * Expression::parameter(diffusion_scale);
    Expression& sum = balance.fluxes[axis - first_axis()];
    sum = sum - factor * flux;
    balance.source = balance.source - flux * factor.along(axis);
  }
  return balance;
}

void WeakForm::pair_with_fields(const std::vector<Balance>& balances) {
  const int count = static_cast<int>(balances.size());
  const auto diffusing_axes = [&](int field, const Balance& balance) {
    int axes = 0;
    for (int a = 0; a < dimension(); ++a) {
      axes += is_zero(balance.fluxes[a].partial(slope_of(field, a))) ? 0 : 1;
    }
    return axes;
  };
  const auto worth = [&](int field, int equation) -> std::optional<int> {
    const Balance& balance = balances[equation];
    const Derivative highest{field, {time_orders_[field]}};
    return 4 * diffusing_axes(field, balance) + (is_zero(balance.source.partial(highest)) ? 0 : 1);
  };
  const std::vector<int> equations = differences::best_assignment(count, count, worth).value();
  for (int field = 0; field < count; ++field) {
    balances_.push_back(balances[equations[field]]);
    if (diffusing_axes(field, balances_.back()) == dimension()) diffusing_.push_back(field);
  }
  const auto has_slope_of = [&](int field, int equation) {
    for (int a = 0; a < dimension(); ++a) {
      if (!is_zero(pressure_factor(equation, field, a))) return true;
    }
    return false;
  };
  for (int field = 0; field < count; ++field) {
    const bool diffuses = std::ranges::count(diffusing_, field) > 0;
    if (!diffuses && (diffusing_.empty() || has_slope_of(field, field) ||
                      diffusing_axes(field, balances_[field]) > 0)) {
      throw NotCovered(std::format("no equation is of second order in {} along every axis of space",
                                   problem_.fields[field]));
    }
    const bool is_pressure =
        !diffuses && std::ranges::any_of(diffusing_, [&](int e) { return has_slope_of(field, e); });
    for (int order = 0; order < std::max(time_orders_[field], 1); ++order) {
      components_.push_back({{field, {order}}, time_orders_[field] > 0, diffuses, is_pressure});
    }
  }
  if (problem_.has_time() && std::ranges::none_of(components_, &Component::has_rate)) {
    throw NotCovered("no equation has a time derivative");
  }
}

void WeakForm::read_conditions() {
  const auto names_slopes = [&](const Expression& expression) {
    return std::ranges::any_of(expression.derivatives(), [&](const Derivative& d) {
      return order_in_space(d) > 0 && !is_zero(expression.partial(d));
    });
  };
  for (const Family& family : problem_.families) {
    if (family.role != Role::boundary) continue;
    Condition condition{family.name, family.residual.written_as({}), {}, family.where};
    for (const Side& side : family.sides) {
      if (!side.part && side.axis < first_axis()) throw NotCovered("time has a [[boundary]]");
      condition.parts.push_back(side.part.value_or(2 * (side.axis - first_axis()) + side.at_max));
    }
    for (const Derivative& d : condition.residual.derivatives()) {
      if (operand_for(d)) continue;
      throw NotCovered(std::format("`{}` names {}", family.name, written(d, problem_)));
    }
    if (problem_.has_time() && condition.where && names_time(*condition.where)) {
      throw NotCovered(std::format("`{}` holds on a part that changes in time", family.name));
    }
    // where(y < 1, u, u_x) is two kinds of condition.
    const std::vector<Expression> levels = level_sets(condition.residual);
    const auto piece = [&](int sign) { return on_sides(condition.residual, levels, {sign}); };
    if (levels.size() == 1 && !condition.where && !(problem_.has_time() && names_time(levels[0])) &&
        names_slopes(piece(-1)) != names_slopes(piece(1))) {
      conditions_.push_back({family.name, piece(-1), condition.parts, levels[0]});
      conditions_.push_back(
          {family.name, piece(1), condition.parts, where_less(levels[0], 0, 1, -1)});
    } else {
      conditions_.push_back(condition);
    }
  }
}

void WeakForm::require_conditions_on_box() const {
  for (int part = 0; part < 2 * dimension(); ++part) {
    std::vector<int> holding;
    for (int k = 0; k < std::ssize(conditions_); ++k) {
      if (std::ranges::count(conditions_[k].parts, part) > 0) holding.push_back(k);
    }
    const auto is_partial = [&](int k) { return conditions_[k].where.has_value(); };
    if (is_seam({part}) || std::ranges::any_of(holding, is_partial)) continue;
    boundary_form(holding, "on " + written(Side{first_axis() + part / 2, part % 2 == 1}, problem_));
  }
}

bool WeakForm::is_seam(const std::vector<int>& parts) const {
  return std::ranges::any_of(parts, [&](int part) {
    return part < 2 * dimension() && problem_.axes[first_axis() + part / 2].periodic;
  });
}

bool WeakForm::has_pressure() const {
  return std::ranges::any_of(components_, &Component::is_pressure);
}

bool WeakForm::ignores_constant(int component) const {
  const Derivative& value = components_[component].derivative;
  return !components_[component].has_rate &&
         std::ranges::none_of(problem_.families, [&](const Family& family) {
           return family.role == Role::equation &&
                  std::ranges::binary_search(family.residual.derivatives(), value);
         });
}

int WeakForm::last_component(int field) const {
  return first_component(field) + std::max(time_orders_[field], 1) - 1;
}

std::optional<Operand> WeakForm::operand_for(const Derivative& derivative) const {
  const int order = total_order(derivative.orders) - order_in_space(derivative);
  if (order_in_space(derivative) > 1 || order > time_orders_[derivative.field]) return std::nullopt;
  Operand operand{.is_rate = order > 0 && order == time_orders_[derivative.field]};
  const Derivative state{derivative.field, {operand.is_rate ? order - 1 : order}};
  operand.component = static_cast<int>(
      std::ranges::find(components_, state, &Component::derivative) - components_.begin());
  for (int a = 0; a < dimension(); ++a) {
    if (derivative.orders[first_axis() + a] > 0) operand.along = a;
  }
  return operand;
}

Integrand WeakForm::compiled(const std::vector<WeakTerm>& terms) const {
  std::set<Derivative> named;
  std::vector<Operand> tests;
  std::vector<Expression> values;
  for (const WeakTerm& term : terms) {
    for (const Derivative& d : term.coefficient.derivatives()) named.insert(d);
    tests.push_back(term.test);
    values.push_back(term.coefficient);
  }
  const std::vector<Derivative> derivatives(named.begin(), named.end());
  std::vector<Operand> inputs;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  std::vector<Expression> slopes;
  for (const Derivative& d : derivatives) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Expression slope = values[k].partial(d);
      if (is_zero(slope)) continue;
      pairs.emplace_back(k, inputs.size());
      slopes.push_back(slope);
    }
    inputs.push_back(operand_for(d).value());
  }
  return {tests, inputs, Kernel(values, derivatives, problem_.has_time()), pairs,
          Kernel(slopes, derivatives, problem_.has_time())};
}

Expression WeakForm::pressure_factor(int field, int pressure, int axis) const {
  const Balance& balance = balances_[field];
  return balance.source.partial(slope_of(pressure, axis)) -
         balance.fluxes[axis].partial({pressure});
}

bool are_needed_for(const Problem& problem) {
  return problem.geometry || std::ranges::any_of(problem.families, [](const Family& family) {
           return family.where.has_value();
         });
}

}  // namespace residua::elements
