#include "solvers/discretization/fourier/periodic_form.hpp"

#include <algorithm>
#include <set>

#include "equation/conditions.hpp"
#include "equation/printer.hpp"
#include "equation/terms.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/fourier/evolution.hpp"

namespace residua {
namespace {

BoxGrid periodic_box(const Problem& problem) {
  if (!problem.has_time()) throw NotCovered("the problem is steady");
  if (problem.axes.front().periodic) throw NotCovered("time is periodic");
  const std::span<const Axis> space = space_axes(problem);
  if (!std::ranges::all_of(space, &Axis::periodic)) throw NotCovered("an axis is not periodic");
  if (std::ranges::count(problem.families, Role::boundary, &Family::role) > 0) {
    throw NotCovered("the problem has a condition in [[boundary]]");
  }
  if (space.empty()) return even_grid({1}, {1}, PointLayout::periodic);
  return grid_over(space, std::vector<int64_t>(space.size(), 1));
}

/// Where an expression is in a list, which gains it if it is new.
int place_among(std::vector<Expression>& list, const Expression& expression) {
  const auto found = std::ranges::find_if(list, std::bind_front(is_same, expression));
  if (found != list.end()) return static_cast<int>(found - list.begin());
  list.push_back(expression);
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

/// Row `row` holds the coefficient times a derivative of the part.
struct PeriodicForm::Term {
  int row = 0;
  Expression coefficient = 1;
  MultiIndex orders{};
  Expression part{};
};

PeriodicForm::PeriodicForm(const Problem& problem, int64_t columns,
                           std::vector<std::string> numbers)
    : box_(periodic_box(problem)),
      axes_(static_cast<int>(problem.axes.size())),
      columns_(static_cast<int>(columns)),
      fields_(static_cast<int>(problem.fields.size())),
      numbers_(std::move(numbers)),
      parameters_(problem.parameters) {
  require_continuous_fluxes(problem, {}, columns);
  try {
    std::vector<Expression> constants;
    std::vector<Term> steady, of_constraints, of_rates;
    for (const Term& term : read_terms(problem)) {
      const std::vector<Derivative> named = term.part.derivatives();
      for (const Derivative& d : named) {
        if (unknown_of(d) < 0) throw NotCovered("a constraint names " + written(d, problem));
      }
      if (named.size() == 1 && is_same(term.part, Expression::of(named[0]))) {
        MultiIndex orders = term.orders;
        for (int a = 1; a < max_axes; ++a) orders[a] += named[0].orders[a];
        linear_.push_back(
            {term.row, unknown_of(named[0]), place_among(constants, term.coefficient), orders});
      } else if (named.empty() && std::ranges::count(coordinates_named(term.part), 0) == 0) {
        steady.push_back(term);
      } else {
        (term.row < components_ ? of_rates : of_constraints).push_back(term);
      }
    }

    const auto names_constrained = [&](const Term& term) {
      return std::ranges::any_of(term.part.derivatives(),
                                 [&](const Derivative& d) { return unknown_of(d) >= components_; });
    };
    if (std::ranges::any_of(of_constraints, names_constrained)) {
      throw NotCovered("a constraint is not linear, with constant coefficients, in its field");
    }
    for (int row = components_; row < std::ssize(unknowns_); ++row) {
      if (!is_hidden(row - components_)) continue;
      if (std::ranges::count(steady, row, &Term::row) > 0 ||
          std::ranges::count(of_constraints, row, &Term::row) > 0 ||
          std::ranges::any_of(of_rates, names_constrained)) {
        throw NotCovered("a constraint on the stepped fields, or its multiplier, is not linear");
      }
    }

    for (const Expression& output : gather(steady, steady_couplings_, constants)) {
      steady_.push_back(compile({output}));
    }
    add_stage(of_constraints, constants);
    add_stage(of_rates, constants);
    for (Expression& constant : constants) constant = with_numbers_from(0, constant);
    coefficients_ = Program(constants, parameters_);
  } catch (const std::domain_error&) {
    throw NotCovered("solving for a highest time derivative divides by zero");
  }
}

std::vector<PeriodicForm::Term> PeriodicForm::read_terms(const Problem& problem) {
  if (std::ranges::count(problem.families, Role::equation, &Family::role) != fields_) {
    throw NotCovered("there is not one equation per field");
  }
  std::vector<int> orders = equation_orders(problem, 0);
  for (int field = 0; field < fields_; ++field) {
    for (int order = 0; order < orders[field]; ++order) unknowns_.push_back({field, {order}});
  }
  components_ = static_cast<int>(unknowns_.size());
  if (components_ == 0) throw NotCovered("no field has a time derivative");
  for (int field = 0; field < fields_; ++field) {
    if (orders[field] > 0) continue;
    unknowns_.push_back({field});
    orders[field] = -1;  // So none of its derivatives counts as a highest one.
  }

  std::vector<Term> terms;
  for (int row = 0; row < components_; ++row) {
    Derivative rate = unknowns_[row];
    if (++rate.orders[0] < orders[rate.field]) {
      terms.push_back({.row = row, .part = Expression::of(rate)});
    } else {
      split(solve_for(problem, rate, orders), {.row = row}, &rate, terms);
    }
  }
  int row = components_;
  for (const Family& family : problem.families) {
    const auto is_rate = [&](const Derivative& d) { return d.orders[0] == orders[d.field]; };
    if (family.role != Role::equation) continue;
    if (std::ranges::any_of(family.residual.derivatives(), is_rate)) continue;
    split(family.residual, {.row = row++}, nullptr, terms);
  }
  if (row != std::ssize(unknowns_)) {
    throw NotCovered("the fields without a time derivative do not each have a constraint");
  }
  return terms;
}

void PeriodicForm::split(const Expression& expression, const Term& outer, const Derivative* highest,
                         std::vector<Term>& terms) const {
  // The derivative of a flux is taken of its series, which saves transforms and conserves.
  FluxForm form = expression.flux_form();
  std::erase_if(form.divergences, [](const Divergence& term) { return is_same(term.factor, 0); });
  const auto is_plain = [](const Divergence& term) {
    return term.axis > 0 && term.factor.is_constant();
  };
  if (!std::ranges::all_of(form.divergences, is_plain)) form = {.rest = expression.written_as({})};
  for (const auto& [factor, axis, flux] : form.divergences) {
    Term inner = outer;
    inner.coefficient = outer.coefficient * factor;
    ++inner.orders[axis];
    split(flux, inner, highest, terms);
  }
  if (highest) form.rest = form.rest.substituted({{*highest, 0}});
  for (const auto& [coefficient, part] : scaled_terms(form.rest)) {
    terms.push_back({outer.row, outer.coefficient * coefficient, outer.orders, part});
  }
}

std::vector<Expression> PeriodicForm::gather(const std::vector<Term>& terms,
                                             std::vector<Coupling>& couplings,
                                             std::vector<Expression>& constants) const {
  std::vector<Term> sums;
  for (const Term& term : terms) {
    const auto sum = std::ranges::find_if(
        sums, [&](const Term& each) { return each.row == term.row && each.orders == term.orders; });
    if (sum == sums.end()) {
      sums.push_back(term);
    } else if (is_same(sum->coefficient, term.coefficient)) {
      sum->part = sum->part + term.part;
    } else {
      sum->part = std::exchange(sum->coefficient, 1) * sum->part + term.coefficient * term.part;
    }
  }
  std::vector<Expression> outputs;
  for (const auto& [row, coefficient, orders, part] : sums) {
    couplings.push_back(
        {row, place_among(outputs, part), place_among(constants, coefficient), orders});
  }
  return outputs;
}

void PeriodicForm::add_stage(const std::vector<Term>& terms, std::vector<Expression>& constants) {
  if (terms.empty()) return;
  std::vector<Coupling> couplings;
  const std::vector<Expression> outputs = gather(terms, couplings, constants);
  std::vector<Expression> tangents;
  for (const Expression& output : outputs) {
    Expression& sum = tangents.emplace_back();
    for (const Derivative& d : output.derivatives()) {
      sum = sum + output.partial(d) * Expression::of({d.field + fields_, d.orders});
    }
  }
  stages_.push_back({compile(outputs), compile(tangents).program, std::move(couplings)});
}

Expression PeriodicForm::with_numbers_from(int first, const Expression& expression) const {
  std::map<std::string, Expression> meanings;
  for (const std::string& name : numbers_) meanings[name] = Expression::coordinate(first++);
  return expression.substituted({}, meanings);
}

Formulas PeriodicForm::compile(std::vector<Expression> outputs,
                               const std::vector<Derivative>& vanishing) const {
  std::set<int> named;
  for (Expression& output : outputs) {
    output = with_numbers_from(axes_ + columns_, output);
    for (const int coordinate : coordinates_named(output)) named.insert(coordinate);
  }
  return {Program(outputs, parameters_, vanishing), {named.begin(), named.end()}};
}

int PeriodicForm::unknown_of(const Derivative& derivative) const {
  const auto found =
      std::ranges::find(unknowns_, Derivative{derivative.field, {derivative.orders[0]}});
  return found == unknowns_.end() ? -1 : static_cast<int>(found - unknowns_.begin());
}

bool PeriodicForm::is_hidden(int constraint) const {
  return std::ranges::none_of(linear_, [&](const Coupling& term) {
    return term.row == components_ + constraint && term.column >= components_;
  });
}

bool PeriodicForm::needs_dealiasing() const {
  const auto is_in_space = [](const auto& each) {
    return total_order(each.orders) > each.orders[0];
  };
  return std::ranges::any_of(stages_, [&](const Stage& stage) {
    return std::ranges::any_of(stage.couplings, is_in_space) ||
           std::ranges::any_of(stage.outputs.program.derivatives(), is_in_space);
  });
}

bool PeriodicForm::stages_name(int coordinate) const {
  return std::ranges::any_of(stages_, [&](const Stage& stage) {
    return std::ranges::binary_search(stage.outputs.coordinates, coordinate);
  });
}

std::vector<Tensor> PeriodicForm::coefficients(const Tensor& numbers) const {
  return coefficients_(numbers, {});
}

}  // namespace residua
