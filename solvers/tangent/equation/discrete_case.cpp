#include "solvers/tangent/equation/discrete_case.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "solvers/tangent/equation/fourier_steps.hpp"
#include "solvers/tangent/equation/implicit_steps.hpp"

namespace residua {
namespace {

/// The times at which the sides are probed for inflow.
constexpr int64_t probed_times = 21;

constexpr const char* coverage =
    "restate it within what is covered: one equation per field; on a periodic box, equations that "
    "give each highest time derivative explicitly; otherwise at most two axes of space, with as "
    "many conditions on each field as its order needs";

/// Makes [initial] give zero for a component whose value comes from elsewhere.
void set_placeholder(Problem& problem, const Derivative& component) {
  const std::string name = initial_name(problem, component);
  std::erase_if(problem.families, [&](const Family& family) {
    return family.role == Role::initial && family.name == name;
  });
  problem.families.push_back({.name = name,
                              .role = Role::initial,
                              .residual = Expression::of(component),
                              .sides = {Side{}}});
}

Evolution periodic_evolution(const Problem& problem) {
  const auto is_walled = [](const Axis& axis) { return axis.name != "t" && !axis.periodic; };
  if (std::ranges::any_of(problem.axes, is_walled)) throw NotCovered("an axis is not periodic");
  return as_evolution(problem);
}

}  // namespace

std::string initial_name(const Problem& problem, const Derivative& component) {
  return "initial_" + differences::name_of(problem, component);
}

bool suits_fourier(const DeclaredProblem& declared) {
  Problem problem = declared.as_written();
  for (const Derivative& component : declared.components()) set_placeholder(problem, component);
  try {
    periodic_evolution(problem);
    return true;
  } catch (const NotCovered&) {
    return false;
  }
}

DiscreteCase::DiscreteCase(const DeclaredProblem& declared, CaseProblem posed,
                           const CaseInputs& inputs, const std::vector<int64_t>& shape,
                           Discretisation wanted)
    : problem_(std::move(posed.problem)), grid_(problem_, shape) {
  problem_.grid = shape;
  problem_.repeats_ends = false;
  if (problem_.has_time()) problem_.grid.insert(problem_.grid.begin(), probed_times);
  try {
    state_initial_values(declared, inputs);
    choose_fourier(wanted);
    fill_columns(posed.columns, inputs);
    if (!evolution_) make_differences(declared);
    if (problem_.has_time()) find_initial(declared, inputs);
  } catch (const NotCovered& gap) {
    throw cannot_rank(gap.what(), coverage);
  } catch (const std::domain_error& failure) {
    throw cannot_rank(std::string("with this case's parameters, ") + failure.what(),
                      "check the values under /inputs");
  }
}

void DiscreteCase::state_initial_values(const DeclaredProblem& declared, const CaseInputs& inputs) {
  for (const Derivative& component : declared.components()) {
    if (!declared.evolves(component.field)) continue;
    const std::string name = initial_name(problem_, component);
    if (inputs.contains(name)) {
      set_placeholder(problem_, component);
    } else if (std::ranges::count(problem_.families, name, &Family::name) == 0) {
      throw cannot_rank(
          "nothing gives the initial value of " + differences::name_of(problem_, component),
          std::format("store it in /inputs/{}, or write it under [initial]",
                      component.orders[0] > 0 ? name : "initial"));
    }
  }
}

void DiscreteCase::choose_fourier(Discretisation wanted) {
  if (wanted == Discretisation::differences) return;
  try {
    evolution_ = periodic_evolution(problem_);
  } catch (const NotCovered& gap) {
    if (wanted != Discretisation::fourier) return;
    throw cannot_rank(std::string("Fourier steps do not apply, since ") + gap.what(),
                      "leave out the attribute `solver`");
  }
}

void DiscreteCase::fill_columns(const std::vector<CoefficientColumn>& columns,
                                const CaseInputs& inputs) {
  columns_ = at::empty({grid_.size(), std::ssize(columns)}, at::kDouble);
  for (int64_t j = 0; const auto& [name, orders] : columns) {
    const Tensor& values = inputs.at(name);
    const Tensor derived = evolution_ ? fourier_derivative(problem_, grid_, values, orders)
                                      : grid_.differentiate(values, orders);
    columns_.select(1, j++).copy_(derived.flatten());
  }
}

void DiscreteCase::make_differences(const DeclaredProblem& declared) {
  const int64_t first = grid_.shape().empty() ? 1 : grid_.shape().front();
  differences::Scheme scheme = differences::checked_scheme(
      problem_, columns_.view({first, grid_.size() / first, columns_.size(1)}));
  if (scheme.unknowns.components != declared.components()) {
    throw cannot_rank("a field's highest time derivative has the coefficient zero",
                      "take that term out of the equation");
  }
  equations_ = std::make_shared<BoxEquations>(std::move(scheme), grid_);
}

Tensor DiscreteCase::written_initial(const Derivative& component) const {
  std::vector<Tensor> coordinates = grid_coordinates(problem_);
  coordinates.front() = coordinates.front().slice(0, 0, 1);
  const Program value({initial_value(problem_, component)}, problem_.parameters, {component});
  return value(at::cat({grid_points(coordinates), columns_}, 1), {})[0];
}

void DiscreteCase::find_initial(const DeclaredProblem& declared, const CaseInputs& inputs) {
  Tensor balanced;  // With the fields that follow from the others.
  std::vector<Tensor> values;
  for (const Derivative& component : declared.components()) {
    const std::string name = initial_name(problem_, component);
    if (inputs.contains(name)) {
      values.push_back(inputs.at(name));
    } else if (declared.evolves(component.field)) {
      values.push_back(written_initial(component).reshape(grid_.shape()));
    } else {
      try {
        if (!balanced.defined()) balanced = equations_->equilibrium();
      } catch (const SolveFailure& failure) {
        throw cannot_rank(failure.stop().reason, failure.stop().remedy);
      }
      values.push_back(balanced.select(2, std::ssize(values)).reshape(grid_.shape()));
    }
    if (values.back().isfinite().all().item<bool>()) continue;
    throw cannot_rank(std::format("`{}` is not a finite number at some point of the grid", name),
                      "give its limit there, with where(a < b, p, q)");
  }
  initial_ = at::stack(values, -1);
}

March DiscreteCase::march(const Timeline& time, StoredPart part) const {
  const ExplicitScheme scheme =
      evolution_ ? fourier_steps(problem_, *evolution_, grid_, columns_, time.spacing())
                 : implicit_steps(equations_, time.spacing());
  if (std::isnan(scheme.courant(initial_))) {
    throw cannot_rank("the equations have no finite derivative at the initial state",
                      "check the units of the inputs, or smooth the term that is singular there");
  }
  try {
    return {.map = frame_map(scheme, time, initial_), .initial = initial_, .part = std::move(part)};
  } catch (const InputError& error) {
    Fault fault = error.fault();
    if (evolution_) fault.remedy += "; stiff terms may need `solver` = \"differences\"";
    throw InputError(fault);
  }
}

}  // namespace residua
