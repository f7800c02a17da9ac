#include "solvers/discretization/volumes/conservation_law.hpp"

#include <boost/math/quadrature/gauss.hpp>

#include <algorithm>
#include <format>

#include "equation/probe.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

/// Determinants are written out.
constexpr int most_fields = 5;

using Rows = std::vector<std::vector<Expression>>;

Expression determinant(const Rows& rows) {
  if (rows.empty()) return 1;
  Expression sum;
  for (int j = 0; j < std::ssize(rows); ++j) {
    Rows minor(rows.begin() + 1, rows.end());
    for (std::vector<Expression>& row : minor) row.erase(row.begin() + j);
    sum = sum + (j % 2 == 0 ? 1 : -1) * rows[0][j] * determinant(minor);
  }
  return sum;
}

}  // namespace

std::vector<Derivative> ConservationLaw::unknowns_in(const Expression& part) const {
  std::vector<Derivative> named = part.derivatives();
  std::erase_if(named, [&](const Derivative& d) { return d.field >= count_; });
  return named;
}

bool ConservationLaw::is_nonlinear(const Expression& part) const {
  return std::ranges::any_of(unknowns_in(part), [&](const Derivative& d) {
    return !unknowns_in(part.partial(d)).empty() || part.branches_on(d);
  });
}

bool ConservationLaw::names_only_values(const Expression& part) const {
  return std::ranges::all_of(unknowns_in(part),
                             [](const Derivative& d) { return total_order(d.orders) == 0; });
}

Expression ConservationLaw::antiderivative(const Problem& problem, const Expression& a,
                                           const Derivative& u) const {
  using Rule = boost::math::quadrature::gauss<double, 20>;
  if (!is_nonlinear(a)) return Expression::of(u) * a.substituted({{u, Expression::of(u) / 2}});
  const Tensor initial_values = values_at(initial_value_of(problem, u.field), problem.parameters,
                                          probe_points(problem.axes, {Side{}}), arbitrary_fields);
  const auto start = initial_values.nanmean().item<double>();
  const Expression span = Expression::of(u) - start;
  Expression sum;
  for (std::size_t i = 0; i < Rule::abscissa().size(); ++i) {
    for (const double side : {-1, 1}) {
      const double share = (1 + side * Rule::abscissa()[i]) / 2;
      sum = sum + Rule::weights()[i] / 2 * a.substituted({{u, start + share * span}});
    }
  }
  return span * sum;
}

Expression ConservationLaw::initial_value_of(const Problem& problem, int field) const {
  const Derivative u{field};
  for (const Family& family : problem.families) {
    const Expression& residual = family.residual;
    if (family.role == Role::initial && unknowns_in(residual) == std::vector{u} &&
        residual.partial(u).is_constant()) {
      return (0 - residual.substituted({{u, 0}})) / residual.partial(u);
    }
  }
  throw NotCovered(std::format("[initial] does not give {} as a function of the coordinates",
                               problem.fields[field]));
}

ConservationLaw::ConservationLaw(const Problem& problem, int known)
    : count_(static_cast<int>(problem.fields.size()) - known) {
  if (!problem.has_time() || problem.axes[0].periodic || problem.axes.size() < 2 ||
      problem.axes.size() > 3 || count_ > most_fields) {
    throw NotCovered("the problem is no conservation law of a few fields in one or two dimensions");
  }
  fluxes.resize(problem.axes.size() - 1);
  given.resize(fluxes.size(), {std::vector<std::optional<Expression>>(count_),
                               std::vector<std::optional<Expression>>(count_)});
  for (const Family& family : problem.families) {
    if (family.role == Role::equation) add_equation(problem, family);
    if (family.role == Role::boundary) add_condition(problem, family);
    if (family.role != Role::equation && family.residual.has_divergences())
      require_continuous_fluxes(problem);
  }
  if (std::ssize(conserved) != count_) throw NotCovered("there is not one equation per field");
  const auto can_steepen = [&](const std::vector<Expression>& parts) {
    return std::ranges::any_of(parts, [&](const Expression& part) { return is_nonlinear(part); });
  };
  if (!can_steepen(conserved) && std::ranges::none_of(fluxes, can_steepen)) {
    throw NotCovered("the fluxes are linear, and form no shock");
  }
  for (int field = 0; field < count_; ++field) initial.push_back(initial_value_of(problem, field));
  try {
    solve_for_fields(conserved);
  } catch (const std::domain_error&) {
    throw NotCovered("the time derivatives do not determine the fields");
  }
}

void ConservationLaw::add_equation(const Problem& problem, const Family& equation) {
  const auto refuse = [&] {
    return NotCovered(
        std::format("`{}` is no conservation law of first order, with its fluxes inside `diff`",
                    equation.name));
  };
  const FluxForm form = equation.residual.flux_form();
  std::vector<Expression> along(problem.axes.size());
  Expression rest = form.rest;
  for (const auto& [factor, axis, flux] : form.divergences) {
    if (factor.is_constant() && constant_value(factor, problem.parameters) != 0 &&
        names_only_values(flux)) {
      along[axis] = along[axis] + factor * flux;
    } else {
      require_continuous_fluxes(problem);
      rest = rest + factor * flux.along(axis);
    }
  }
  std::map<Derivative, Expression> taken;
  for (const Derivative& d : unknowns_in(rest)) {
    if (total_order(d.orders) == 0) continue;
    const Derivative value{d.field};
    const Expression slope = rest.partial(d);
    const auto axis = std::ranges::find(d.orders, 1) - d.orders.begin();
    const bool has_integral =
        count_ == 1 && !slope.names_coordinates() && slope.derivatives() == std::vector{value};
    if (total_order(d.orders) > 1 || rest.branches_on(d) || !(slope.is_constant() || has_integral))
      throw refuse();
    along[axis] = along[axis] + antiderivative(problem, slope, value);
    taken[d] = 0;
  }
  conserved.push_back(along[0]);
  for (std::size_t a = 0; a < fluxes.size(); ++a) fluxes[a].push_back(along[a + 1]);
  sources.push_back(rest.substituted(taken));
}

void ConservationLaw::add_condition(const Problem& problem, const Family& condition) {
  const std::vector<Derivative> named = unknowns_in(condition.residual);
  const Derivative d = named.empty() ? Derivative{} : named.front();
  const Expression slope = condition.residual.partial(d);
  const auto refuse = [&] {
    return NotCovered(
        std::format("`{}` gives neither a field's value nor a slope of zero", condition.name));
  };
  if (named.size() != 1 || !slope.is_constant()) throw refuse();
  const Expression value = (0 - condition.residual.substituted({{d, 0}})) / slope;
  for (const auto& [axis, at_max, part] : condition.sides) {
    const bool is_free = total_order(d.orders) == 1 && d.orders[axis] == 1 && value.is_constant() &&
                         constant_value(value, problem.parameters) == 0;
    if (axis == 0 || (!is_free && total_order(d.orders) != 0)) throw refuse();
    if (!is_free) given[axis - 1][at_max ? 1 : 0][d.field] = value;
  }
}

std::vector<Expression> ConservationLaw::solve_for_fields(const std::vector<Expression>& b) const {
  Rows jacobian(conserved.size());
  for (std::size_t i = 0; i < conserved.size(); ++i) {
    for (int field = 0; field < std::ssize(conserved); ++field) {
      jacobian[i].push_back(conserved[i].partial({field}));
    }
  }
  // Cramer's rule.
  std::vector<Expression> x;
  for (std::size_t j = 0; j < b.size(); ++j) {
    Rows replaced = jacobian;
    for (std::size_t i = 0; i < b.size(); ++i) replaced[i][j] = b[i];
    x.push_back(determinant(replaced) / determinant(jacobian));
  }
  return x;
}

Expression ConservationLaw::wave_speed(std::size_t axis) const {
  // The speeds are the eigenvalues of A = (dU/dw)^-1 dF/dw, which are real.
  const auto m = static_cast<int>(conserved.size());
  Rows columns;
  for (int field = 0; field < m; ++field) {
    std::vector<Expression> column;
    for (const Expression& flux : fluxes[axis]) column.push_back(flux.partial({field}));
    columns.push_back(solve_for_fields(column));
  }
  Expression mean;
  Expression mean_square;
  for (int i = 0; i < m; ++i) {
    mean = mean + columns[i][i] / m;
    for (int j = 0; j < m; ++j) mean_square = mean_square + columns[i][j] * columns[j][i] / m;
  }
  // Samuelson's inequality: none lies further from their mean than sqrt(m - 1) deviations.
  const auto magnitude = [](const Expression& x) { return where_less(x, 0, 0 - x, x); };
  return magnitude(mean) + power((m - 1) * magnitude(mean_square - mean * mean), 0.5);
}

bool ConservationLaw::is_convex() const {
  const auto is_quadratic = [&](const auto& flux) { return !is_nonlinear(flux[0].partial({})); };
  return count_ > 1 || (!is_nonlinear(conserved[0]) && std::ranges::all_of(fluxes, is_quadratic));
}

}  // namespace residua
