#include "solvers/tangent/equation/formed_case.hpp"

#include <algorithm>

#include "equation/solvability.hpp"
#include "solvers/discretization/cavity/enclosed_flow.hpp"
#include "solvers/discretization/grid_map.hpp"
#include "solvers/tangent/equation/steps.hpp"

namespace residua {
namespace {

std::span<const int> orders_in_space(const Derivative& derivative, const Problem& problem) {
  return std::span(derivative.orders).subspan(problem.has_time() ? 1 : 0);
}

bool is_enclosed_flow(const FormedCase& formed) {
  if (!formed.form->is_constrained() || formed.form->problem().has_time()) return false;
  try {
    const EnclosedFlow flow(formed.problem());
    return true;
  } catch (const NotCovered&) {
    return false;
  }
}

/// A flow between walls that let in more than they let out.
void require_balanced(const FormedCase& formed) {
  if (!formed.form->is_constrained() || !formed.measure().has_free_fields()) return;
  Problem posed = formed.problem();
  std::erase_if(posed.families, [&](const Family& family) {
    const std::vector<Derivative> named = family.residual.derivatives();
    return named.back().field >= formed.form->unknowns();
  });
  const std::optional<std::string> imbalance = flux_imbalance(posed);
  if (!imbalance) return;
  const std::size_t end = imbalance->find('\n');
  throw cannot_rank(imbalance->substr(0, end), imbalance->substr(imbalance->find(": ", end) + 2));
}

}  // namespace

BoxGrid FormedCase::known_grid() const {
  return measure().grid().with_shape(measure().layout().models.shape());
}

Problem FormedCase::problem() const {
  Problem posed = form->problem();
  posed.parameters = parameters;
  return posed;
}

Tensor FormedCase::known_values(const Derivative& derivative) const {
  const BoxGrid& grid = measure().grid();
  Tensor values = transfer(known[derivative.field - form->unknowns()], known_grid(), grid);
  if (total_order(derivative.orders) == 0) return values;
  return GridMap::interpolating(grid, grid, 6,
                                orders_in_space(derivative, form->problem()))(values);
}

Tensor FormedCase::first_frame() const {
  return form
      ->initial_values(parameters, measure().grid(),
                       std::bind_front(&FormedCase::known_values, this))
      .index_select(-1, at::tensor(measure().layout().stored, at::kLong));
}

void FormedCase::require_seen_by(const BoxGrid& grid) const {
  if (geometry->scales.are_seen_by(grid)) return;
  throw SolveFailure({.solver = "the direct solve",
                      .reason = "the problem's data are too narrow for " + grid.description(),
                      .residual = NAN,
                      .remedy = "raise `task_points`"});
}

CaseForms::CaseForms(DeclaredProblem declared, Discretisation wanted, TaskLayout layout)
    : declared_(std::move(declared)),
      wanted_(wanted),
      layout_(std::move(layout)),
      uses_fourier_(wanted != Discretisation::differences && suits_fourier(declared_)),
      may_move_domain_(declared_.may_move_domain()) {}

CaseInputs CaseForms::by_component(CaseInputs inputs) const {
  if (!layout_.time) return inputs;
  const auto initial = inputs.extract("initial");
  for (int64_t s = 0; initial && s < std::ssize(layout_.stored); ++s) {
    inputs[initial_name(declared_.as_written(), declared_.components()[layout_.stored[s]])] =
        layout_.has_field_axis ? initial.mapped().select(-1, s) : initial.mapped();
  }
  return inputs;
}

bool CaseForms::has_conservation_law(const std::vector<CaseInputs>& cases) const {
  return std::ranges::any_of(
      cases, [&](const CaseInputs& inputs) { return form_of(by_component(inputs))->law(); });
}

std::shared_ptr<const ProblemForm> CaseForms::form_of(const CaseInputs& inputs) const {
  std::string key;
  bool has_numbers = false;
  for (const auto& [name, values] : inputs) {
    const bool is_number = values.dim() == 0 && std::ranges::count(declared_.coefficients(), name);
    key += name + (!is_number ? "[] " : values.item<double>() == 0 ? "=0 " : " ");
    has_numbers = has_numbers || is_number;
  }
  const auto make = [&] {
    try {
      return std::make_shared<const ProblemForm>(declared_, wanted_, layout_, inputs);
    } catch (const std::domain_error& failure) {
      throw cannot_rank(std::string("with this case's parameters, ") + failure.what(),
                        "check the values under /inputs");
    }
  };
  if (may_move_domain_ && has_numbers) return make();
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const ProblemForm>& kept = forms_[key];
  if (!kept) kept = make();
  return kept;
}

FormedCase CaseForms::outline(const CaseInputs& inputs) const {
  const CaseInputs named = by_component(inputs);
  FormedCase formed{form_of(named)};
  const Problem& problem = formed.form->problem();
  formed.parameters = problem.parameters;
  for (const auto& [name, values] : named) {
    const auto number = formed.parameters.find(DeclaredProblem::parameter_for(name));
    if (number != formed.parameters.end()) number->second = values.item<double>();
  }
  for (const std::string& name : std::span(problem.fields).subspan(formed.form->unknowns())) {
    formed.known.push_back(named.at(name).expand(layout_.models.shape()).contiguous());
  }
  return formed;
}

FormedCase CaseForms::completed(FormedCase formed) {
  const ProblemForm& form = *formed.form;
  std::map<int, MultiIndex> highest;
  for (const Derivative& d : form.known_derivatives()) {
    MultiIndex& orders = highest[d.field];
    std::ranges::transform(orders, d.orders, orders.begin(), std::ranges::max);
  }
  for (const auto& [field, orders] : highest) {
    const Derivative most{field, orders};
    require_smooth(form.problem().fields[field], formed.known[field - form.unknowns()],
                   formed.known_grid(), orders_in_space(most, form.problem()));
  }
  formed.geometry = form.geometry(formed.parameters);
  formed.is_cavity = is_enclosed_flow(formed);
  if (formed.is_cavity) return formed;
  try {
    formed.differences = form.differences(formed.parameters, *formed.geometry,
                                          std::bind_front(&FormedCase::known_values, &formed));
  } catch (const NotCovered& gap) {
    if (!form.law()) throw not_covered(gap);
  } catch (const std::domain_error& failure) {
    throw cannot_rank(std::string("with this case's parameters, ") + failure.what(),
                      "check the values under /inputs");
  }
  require_balanced(formed);
  return formed;
}

}  // namespace residua
