#include "solvers/tangent/equation/problem_form.hpp"

#include <algorithm>
#include <set>

#include "equation/free_constants.hpp"
#include "equation/interfaces.hpp"
#include "solvers/discretization/differences/constraints.hpp"
#include "solvers/discretization/differences/interfaces.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/grid_kernel.hpp"

namespace residua {
namespace {

bool is_initial_family(const Family& family) { return family.role == Role::initial; }

/// Whether a parameter does more than scale a function of the coordinates.
bool shapes_data(const Problem& problem, const std::string& name) {
  const Derivative stand_in{static_cast<int>(problem.fields.size())};
  const auto shapes = [&](const Expression& part) {
    if (!part.names_coordinates()) return false;
    const Expression varied = part.substituted({}, {{name, Expression::of(stand_in)}});
    return varied.branches_on(stand_in) ||
           varied.partial(stand_in).partial(stand_in).names_coordinates();
  };
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    const auto shapes_flux = [&](const Divergence& term) { return shapes(term.flux); };
    return shapes(family.residual) ||
           std::ranges::any_of(family.residual.flux_form().divergences, shapes_flux);
  });
}

bool has_varying_speeds(const differences::Unknowns& unknowns) {
  bool varies = false;
  for (const Expression& equation : unknowns.equations) {
    for (const Derivative& d : equation.derivatives()) {
      if (total_order(d.orders) > 1) return false;
      if (total_order(d.orders) > d.orders[0] && !equation.partial(d).derivatives().empty()) {
        varies = true;
      }
    }
  }
  return unknowns.marches && varies;
}

}  // namespace

ProblemForm::ProblemForm(const DeclaredProblem& declared, Discretisation wanted,
                         const TaskLayout& layout, const CaseInputs& inputs)
    : problem_(declared.for_cases_like(inputs)),
      unknowns_(static_cast<int>(declared.as_written().fields.size())),
      components_(declared.components()) {
  std::vector<int64_t> free_slots;
  const std::vector<std::string> free = fields_with_free_constants(problem_);
  for (int64_t s = 0; s < std::ssize(layout.stored); ++s) {
    const int field = components_[layout.stored[s]].field;
    if (std::ranges::count(free, problem_.fields[field]) == 0) continue;
    free_slots.push_back(s);
    free_fields_.push_back(field);
  }
  if (problem_.has_time()) state_initial_values(declared, inputs);
  restate_constraints();
  measure_.emplace(layout, grid_over(space_axes(problem_), layout.points), free_slots,
                   is_constrained());
  try {
    if (wanted == Discretisation::automatic)
      law_.emplace(problem_, problem_.fields.size() - unknowns_);
  } catch (const NotCovered&) {  // NOLINT(bugprone-empty-catch): most problems are no such law.
  }
  study_parameters(inputs);
}

void ProblemForm::state_initial_values(const DeclaredProblem& declared, const CaseInputs& inputs) {
  std::vector<Family> stated;
  std::vector<Expression> values;
  std::set<Derivative> named;
  for (const Derivative& component : components_) {
    const std::string name = initial_name(problem_, component);
    const auto written = std::ranges::find(problem_.families, name, &Family::name);
    Family family{.name = name, .role = Role::initial, .sides = {Side{}}};
    Expression& value = values.emplace_back();
    evolves_.push_back(declared.evolves(component.field));
    if (inputs.contains(name)) {
      value = Expression::of({static_cast<int>(problem_.fields.size())});
      problem_.fields.push_back(name);
    } else if (written != problem_.families.end()) {
      const Expression& residual = written->residual;
      value = (0 - residual.substituted({{component, 0}})) / residual.partial(component);
    } else if (evolves_.back()) {
      throw lacks_initial_value(problem_, component);
    }
    for (const Derivative& d : value.derivatives()) {
      if (d.field < unknowns_) {
        throw cannot_rank("`" + name + "` names a field", "write it in the coordinates alone");
      }
      if (d.orders[0] == 0) named.insert(d);
    }
    // The equations give a field that does not evolve, and its value is only a first guess.
    family.residual = Expression::of(component) - value;
    if (evolves_.back()) stated.push_back(family);
  }
  std::erase_if(problem_.families, is_initial_family);
  problem_.families.insert(problem_.families.end(), stated.begin(), stated.end());
  initial_inputs_.assign(named.begin(), named.end());
  initial_.emplace(values, initial_inputs_, true);
}

void ProblemForm::restate_constraints() {
  try {
    restated_ = differences::with_constraints_restated(problem_, unknowns_);
  } catch (const NotCovered& gap) {
    constraint_gap_ = gap.what();
  }
  std::set<Derivative> named;
  for (const Family& family : (restated_ ? *restated_ : problem_).families) {
    for (const Derivative& d : family.residual.derivatives()) {
      if (d.field >= unknowns_ && (!problem_.has_time() || d.orders[0] == 0)) named.insert(d);
    }
  }
  known_derivatives_.assign(named.begin(), named.end());
}

void ProblemForm::study_parameters(const CaseInputs& inputs) {
  std::vector<Expression> slopes;
  for (const Family& family : problem_.families) {
    for (const Derivative& d : family.residual.derivatives()) {
      const Expression slope = family.residual.partial(d);
      if (slope.is_constant() && slope.names_parameters()) slopes.push_back(slope);
    }
  }
  constant_slopes_.emplace(slopes, std::vector<Derivative>(), false);
  constant_slope_count_ = slopes.size();

  Parameters generic = problem_.parameters;
  for (const auto& [input, values] : inputs) {
    const auto number = generic.find(DeclaredProblem::parameter_for(input));
    if (number == generic.end()) continue;
    if (shapes_data(problem_, number->first)) return;
    number->second = 0.7;  // Whichever case comes first, the geometry is the same.
  }
  geometry_ = std::make_shared<const DataGeometry>(find_geometry(generic));
}

Tensor ProblemForm::initial_values(const Parameters& parameters, const BoxGrid& grid,
                                   const KnownValues& known) const {
  std::vector<Tensor> given;
  std::vector<const double*> inputs;
  inputs.reserve(initial_inputs_.size());
  for (const Derivative& d : initial_inputs_) {
    inputs.push_back(given.emplace_back(known(d).contiguous()).const_data_ptr<double>());
  }
  Kernel kernel = *initial_;
  bind_to_grid(kernel, parameters, grid, 1);
  const Tensor values = at::empty({std::ssize(components_), grid.size()}, at::kDouble);
  kernel(problem_.axes[0].min, inputs, values.data_ptr<double>());
  return values.t().contiguous().view(grid.shape(std::ssize(components_)));
}

DataGeometry ProblemForm::find_geometry(const Parameters& parameters) const {
  Problem posed = problem_;
  posed.parameters = parameters;
  DataGeometry found{DataScales(posed)};
  if (!is_constrained()) found.cuts = differences::wanted_cuts(posed, found.scales);
  if (!posed.has_time()) return found;
  found.in_time = found.scales.all_along(0);
  const Axis& time = posed.axes[0];
  for (const double t : differences::planes_across(posed, 0)) {
    found.in_time.push_back({t, t, 1e-9 * (time.max - time.min)});
  }
  return found;
}

std::shared_ptr<const DataGeometry> ProblemForm::geometry(const Parameters& parameters) const {
  return geometry_ ? geometry_ : std::make_shared<const DataGeometry>(find_geometry(parameters));
}

Tensor ProblemForm::stacked(const std::vector<Derivative>& columns,
                            const KnownValues& known) const {
  Tensor all = at::empty(measure_->grid().shape(std::ssize(columns)), at::kDouble);
  for (int64_t j = 0; const Derivative& column : columns) all.select(-1, j++).copy_(known(column));
  return all;
}

DifferenceForm ProblemForm::find_differences(const Parameters& parameters,
                                             const DataGeometry& geometry,
                                             const KnownValues& known) const {
  Problem general = restated_.value_or(problem_);
  for (const auto& [name, value] : parameters) general.parameters[name] = value;
  for (Family& family : general.families) {
    if (is_initial_family(family))
      family.residual = Expression::of(family.residual.derivatives()[0]);
  }
  auto [posed, named] = with_columns(general, std::ssize(general.fields) - unknowns_);
  std::vector<Derivative> columns;
  columns.reserve(named.size());
  for (const auto& [name, orders] : named) {
    columns.push_back(
        {static_cast<int>(std::ranges::find(general.fields, name) - general.fields.begin()),
         orders});
  }
  posed.grid = measure_->grid().shape();
  posed.repeats_ends = false;
  if (posed.has_time()) posed.grid.insert(posed.grid.begin(), probed_times);
  if (space_axes(posed).size() > 2) throw NotCovered("there are three axes in space");

  differences::Scheme scheme =
      differences::fitted_scheme(posed, geometry.cuts, stacked(columns, known));
  if (scheme.unknowns.components != components_) {
    throw NotCovered("a field's highest time derivative has the coefficient zero");
  }
  scheme.columns = Tensor();
  const bool is_fitted = !geometry.cuts.empty();
  const bool has_stray_branches =
      std::ranges::any_of(level_sets(posed), [&](const Expression& level) {
        const std::vector<int> axes = axes_named(level);
        return axes.size() != 1 ||
               (!scheme.cuts.contains(axes[0]) && (!posed.has_time() || axes[0] != 0));
      });
  const bool may_steepen = has_varying_speeds(scheme.unknowns);
  std::vector<int> odd_axes;
  for (const int axis : scheme.unknowns.space) {
    if (!posed.has_time() || posed.axes[axis].periodic || may_steepen) continue;
    const std::vector<int> orders = differences::orders_along(posed, scheme.unknowns, axis);
    if (std::ranges::any_of(orders, [](int order) { return order % 2 == 1; }))
      odd_axes.push_back(axis);
  }
  return {.problem = posed,
          .columns = columns,
          .compiled = {std::move(scheme), free_fields_},
          .is_fitted = is_fitted,
          .has_stray_branches = has_stray_branches,
          .may_steepen = may_steepen,
          .odd_axes = odd_axes};
}

void ProblemForm::check_case(const DifferenceForm& form, const Parameters& parameters,
                             const KnownValues& known) const {
  const differences::Scheme& scheme = form.compiled.scheme;
  if (!form.has_stray_branches && form.odd_axes.empty()) return;
  Problem posed = form.problem;
  for (const auto& [name, value] : parameters) posed.parameters[name] = value;
  for (const int axis : form.odd_axes) {
    differences::place_conditions(posed, scheme.unknowns, axis, stacked(form.columns, known));
  }
  const auto is_cut = [&](const Expression& level) {
    const std::vector<int> axes = axes_named(level);
    return axes.size() == 1 && scheme.cuts.contains(axes.front());
  };
  if (form.has_stray_branches) require_continuous_fluxes(posed, is_cut, std::ssize(form.columns));
}

std::shared_ptr<const DifferenceForm> ProblemForm::differences(const Parameters& parameters,
                                                               const DataGeometry& geometry,
                                                               const KnownValues& known) const {
  if (!constraint_gap_.empty()) throw NotCovered(constraint_gap_);
  Kernel slopes = *constant_slopes_;
  std::vector<double> values(constant_slope_count_);
  slopes.bind(parameters, 1, {});
  slopes(0, {}, values.data());
  std::vector<int64_t> key(values.size());
  std::ranges::transform(values, key.begin(), [](double value) { return value == 0; });
  for (const auto& [axis, places] : geometry.cuts)
    key.insert(key.end(), {axis, std::ssize(places)});

  std::unique_lock lock(mutex_);
  std::shared_ptr<const DifferenceForm>& kept = differences_[key];
  if (!kept)
    kept = std::make_shared<const DifferenceForm>(find_differences(parameters, geometry, known));
  std::shared_ptr<const DifferenceForm> form = kept;
  lock.unlock();
  check_case(*form, parameters, known);
  return form;
}

}  // namespace residua
