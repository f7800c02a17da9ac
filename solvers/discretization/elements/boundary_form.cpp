// What the conditions on a piece of the boundary add to a weak form, or put in place of its rows.

#include <algorithm>
#include <format>
#include <set>

#include "equation/printer.hpp"
#include "equation/terms.hpp"
#include "solvers/discretization/elements/weak_form.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::elements {
namespace {

using ExpressionMatrix = std::vector<std::vector<Expression>>;

std::set<int> fields_in(const Expression& expression) {
  std::set<int> fields;
  for (const Derivative& d : expression.derivatives()) fields.insert(d.field);
  return fields;
}

Expression normal_along(int axis) { return Expression::coordinate(WeakForm::first_normal + axis); }

Expression determinant_of(const ExpressionMatrix& matrix);

Expression cofactor_of(ExpressionMatrix matrix, std::ptrdiff_t row, std::ptrdiff_t column) {
  matrix.erase(matrix.begin() + row);
  for (std::vector<Expression>& each : matrix) each.erase(each.begin() + column);
  return ((row + column) % 2 == 0 ? 1 : -1) * determinant_of(matrix);
}

Expression determinant_of(const ExpressionMatrix& matrix) {
  Expression sum = matrix.empty() ? 1 : 0;
  for (std::ptrdiff_t j = 0; j < std::ssize(matrix); ++j) {
    if (!is_zero(matrix[0][j])) sum = sum + matrix[0][j] * cofactor_of(matrix, 0, j);
  }
  return sum;
}

}  // namespace

Expression WeakForm::normal_slope(const Expression& expression, int field) const {
  Expression sum;
  for (int a = 0; a < dimension(); ++a) {
    sum = sum + expression.partial(slope_of(field, a)) * normal_along(a);
  }
  return sum;
}

void WeakForm::add_essential(const Expression& residual, BoundaryForm& form) const {
  const std::set<int> fields = fields_in(residual);
  const int orders = std::max(time_orders_[*fields.begin()], 1);
  // Of second order in time, the rate is an unknown too, and gets the condition's own rate.
  for (int order = 0; order < orders; ++order) {
    std::map<int, Expression>& direction = form.directions.emplace_back();
    for (const int field : fields) {
      const Expression weight = fields.size() == 1 ? Expression(1) : residual.partial({field});
      if (!weight.derivatives().empty() || std::max(time_orders_[field], 1) != orders ||
          !components_[first_component(field)].diffuses) {
        throw NotCovered(std::format("the condition {} joins fields nonlinearly, or of two kinds",
                                     written(residual, problem_)));
      }
      direction[first_component(field) + order] = weight;
    }
    form.essential.push_back(
        {{direction.begin()->first}, order == 0 ? residual : residual.along(0)});
  }
}

void WeakForm::complete_outflow(int pressure, std::vector<Expression>& conditions) const {
  std::vector<Expression> unnamed;
  Expression along_normal;
  for (const int field : diffusing_) {
    Expression slope;
    Expression push;
    for (int a = 0; a < dimension(); ++a) {
      slope = slope + normal_along(a) * Expression::of(slope_of(field, a));
      push = push + normal_along(a) * pressure_factor(field, pressure, a);
    }
    const auto names_it = [&](const Expression& e) { return fields_in(e).contains(field); };
    if (!is_zero(push) && std::ranges::none_of(conditions, names_it)) unnamed.push_back(slope);
    along_normal = along_normal + push * slope;
  }
  conditions.insert(conditions.end(), unnamed.begin(), unnamed.end());
  if (unnamed.empty() && conditions.size() + 1 == diffusing_.size()) {
    conditions.push_back(along_normal);
  }
}

BoundaryForm WeakForm::boundary_form(const std::vector<int>& holding,
                                     const std::string& place) const {
  const auto is_essential = [](const Expression& residual) {
    return std::ranges::all_of(residual.derivatives(),
                               [](const Derivative& d) { return total_order(d.orders) == 0; });
  };
  std::vector<Expression> conditions;
  std::map<int, Expression> excesses;  // p - p0, by pressure.
  for (const int k : holding) {
    const Expression& residual = conditions_[k].residual;
    const std::vector<Derivative> named = residual.derivatives();
    if (named.size() == 1 && is_essential(residual) &&
        components_[first_component(named[0].field)].is_pressure) {
      excesses[named[0].field] = residual / residual.partial(named[0]);
    } else if (std::ranges::none_of(conditions, [&](auto& e) { return is_same(e, residual); })) {
      conditions.push_back(residual);
    }
  }
  for (const auto& [pressure, excess] : excesses) complete_outflow(pressure, conditions);
  const auto count = std::ssize(diffusing_);
  if (std::ssize(conditions) != count) {
    throw NotCovered(std::format("{} there are {} boundary conditions, where the equations need {}",
                                 place, conditions.size(), count));
  }

  // M has a row for each condition: its slopes in the values, or else in the normal derivatives.
  ExpressionMatrix m;
  std::set<int> replaced;
  for (const Expression& residual : conditions) {
    std::vector<Expression>& row = m.emplace_back();
    const std::set<int> fields = fields_in(residual);
    const bool is_plain = is_essential(residual) && fields.size() == 1;
    if (is_plain) replaced.insert(*fields.begin());
    for (const int field : diffusing_) {
      if (is_plain) {
        row.emplace_back(fields.contains(field) ? 1 : 0);
      } else {
        row.push_back(is_essential(residual) ? residual.partial({field})
                                             : normal_slope(residual, field));
      }
    }
  }
  const Expression determinant = determinant_of(m);
  if (is_zero(determinant)) {
    throw NotCovered(place +
                     " the conditions do not give each field a value or a normal derivative");
  }

  BoundaryForm form;
  std::vector<Expression> corrections(count);  // M^-1 g, by field.
  for (std::ptrdiff_t k = 0; k < count; ++k) {
    if (is_essential(conditions[k])) {
      add_essential(conditions[k], form);
      continue;
    }
    for (std::ptrdiff_t j = 0; j < count; ++j) {
      corrections[j] = corrections[j] + cofactor_of(m, k, j) / determinant * conditions[k];
    }
  }
  std::set<int> driving;
  for (int field = 0; field < std::ssize(balances_); ++field) {
    if (replaced.contains(field)) continue;
    Expression flux;
    for (int a = 0; a < dimension(); ++a) {
      flux = flux + balances_[field].fluxes[a] * normal_along(a);
    }
    Expression term = 0 - flux;
    for (std::ptrdiff_t j = 0; j < count; ++j) {
      term = term + normal_slope(flux, diffusing_[j]) * corrections[j];
    }
    // A given pressure stands in for the unknown one in the force on the boundary.
    for (const auto& [pressure, excess] : excesses) {
      for (int a = 0; a < dimension(); ++a) {
        const Expression factor = pressure_factor(field, pressure, a);
        if (!is_zero(factor)) driving.insert(pressure);
        term = term - factor * normal_along(a) * excess;
      }
    }
    if (!is_zero(term)) form.terms.push_back({{last_component(field)}, term});
  }
  for (const auto& [pressure, excess] : excesses) {
    if (!driving.contains(pressure)) form.gauges.push_back({{first_component(pressure)}, excess});
  }
  return form;
}

}  // namespace residua::elements
