#include "solvers/tangent/equation/discrete_case.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/printer.hpp"
#include "solvers/discretization/fourier/evolution_system.hpp"
#include "solvers/reference/equilibrium.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

Evolution periodic_evolution(const Problem& problem, int64_t columns = 0) {
  const auto is_walled = [](const Axis& axis) { return axis.name != "t" && !axis.periodic; };
  if (std::ranges::any_of(problem.axes, is_walled)) throw NotCovered("an axis is not periodic");
  return as_evolution(problem, columns);
}

}  // namespace

std::string initial_name(const Problem& problem, const Derivative& component) {
  return "initial_" + written(component, problem);
}

void set_initial_value(Problem& problem, const Derivative& component, const Expression& value) {
  const std::string name = initial_name(problem, component);
  std::erase_if(problem.families, [&](const Family& family) {
    return family.role == Role::initial && family.name == name;
  });
  problem.families.push_back({.name = name,
                              .role = Role::initial,
                              .residual = Expression::of(component) - value,
                              .sides = {Side{}}});
}

InputError lacks_initial_value(const Problem& problem, const Derivative& component) {
  return cannot_rank(
      "nothing gives the initial value of " + written(component, problem),
      std::format("store it in /inputs/{}, or write it under [initial]",
                  component.orders[0] > 0 ? initial_name(problem, component) : "initial"));
}

InputError not_covered(const NotCovered& gap) {
  return cannot_rank(
      gap.what(),
      "restate it within what is covered: one equation per field; on a periodic box, equations "
      "that give each highest time derivative explicitly; otherwise at most two axes of space, "
      "with as "
      "many conditions on each field as its order needs");
}

bool suits_fourier(const DeclaredProblem& declared) {
  Problem problem = declared.as_written();
  for (const Derivative& component : declared.components())
    set_initial_value(problem, component, 0);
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
    : problem_(std::move(posed.problem)), grid_(grid_over(space_axes(problem_), shape)) {
  problem_.grid = shape;
  problem_.repeats_ends = false;
  if (problem_.has_time()) problem_.grid.insert(problem_.grid.begin(), probed_times);
  try {
    state_initial_values(declared, inputs);
    choose_fourier(wanted, std::ssize(posed.columns));
    fill_columns(posed.columns, inputs);
    if (!evolution_) make_differences(declared);
    if (problem_.has_time()) find_initial(declared, inputs);
  } catch (const NotCovered& gap) {
    throw not_covered(gap);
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
      set_initial_value(problem_, component, 0);  // The true value comes from the inputs.
    } else if (std::ranges::count(problem_.families, name, &Family::name) == 0) {
      throw lacks_initial_value(problem_, component);
    }
  }
}

void DiscreteCase::choose_fourier(Discretisation wanted, int64_t columns) {
  if (wanted == Discretisation::differences) return;
  try {
    evolution_ = periodic_evolution(problem_, columns);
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
    columns_.select(1, j++).copy_(derivative_of(inputs.at(name), orders).flatten());
  }
}

Tensor DiscreteCase::derivative_of(const Tensor& values, const MultiIndex& orders) const {
  if (total_order(orders) == 0) return values;
  if (!evolution_) {
    const std::size_t first = problem_.has_time() ? 1 : 0;
    const std::vector<Tensor> places = grid_coordinates(problem_);
    return differences::GridDerivative(grid_, std::span(places).subspan(first),
                                       std::span(orders).subspan(first))(values);
  }
  FourierBasis basis(grid_);
  Spectrum spectrum = basis.symbol(orders);
  std::ranges::transform(basis.analyse(span_of(values.contiguous())), spectrum, spectrum.begin(),
                         std::multiplies<>());
  return basis.sample(spectrum, grid_);
}

void DiscreteCase::make_differences(const DeclaredProblem& declared) {
  scheme_ = differences::make_scheme(problem_, columns_.view(grid_.shape(columns_.size(1))));
  if (scheme_->unknowns.components != declared.components()) {
    throw cannot_rank("a field's highest time derivative has the coefficient zero",
                      "take that term out of the equation");
  }
}

Tensor DiscreteCase::equilibrium(const Tensor& hint) const {
  const SolveLabel label{"the direct solve", grid_.description(), "task_points"};
  return differences::find_equilibrium(*scheme_, grid_, hint, label)
      .state.view(grid_.shape(std::ssize(scheme_->unknowns.components)));
}

Tensor DiscreteCase::written_initial(const Derivative& component) const {
  const Tensor points = at::cat({grid_.points(1), columns_}, 1);
  points.select(1, 0).fill_(problem_.axes.front().min);
  const Program value({initial_value(problem_, component)}, problem_.parameters, {component});
  return value(points, {})[0];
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
        if (!balanced.defined()) balanced = equilibrium();
      } catch (const SolveFailure& failure) {
        throw cannot_rank(failure.stop().reason, failure.stop().remedy);
      }
      values.push_back(balanced.select(-1, std::ssize(values)));
    }
    if (values.back().isfinite().all().item<bool>()) continue;
    throw cannot_rank(std::format("`{}` is not a finite number at some point of the grid", name),
                      "give its limit there, with where(a < b, p, q)");
  }
  initial_ = at::stack(values, -1);
}

FrameMap DiscreteCase::map(const Timeline& time) const {
  // Both limits on the steps are lower than for a built-in physics, since each step costs more.
  if (!evolution_) {
    const auto system =
        std::make_shared<differences::DifferenceSystem>(*scheme_, scheme_->rules, grid_);
    return frame_map({.map = std::bind_front(implicit_map, system),
                      .rate = [](double /*t*/, const Tensor& /*frame*/) { return 0.0; },
                      .subject = "so many frames",
                      .most = 1 << 14},
                     time, initial_);
  }
  const auto system = std::make_shared<EvolutionSystem>(
      *evolution_, grid_, EvolutionSystem::Options{.dealiases = true, .columns = columns_});
  if (std::isnan(system->fastest_rate(time.start, initial_))) {
    throw cannot_rank("the equations have no finite derivative at the initial state",
                      "check the units of the inputs, or smooth the term that is singular there");
  }
  return frame_map(
      {.map = std::bind_front(runge_kutta_map, system),
       .rate = std::bind_front(&EvolutionSystem::fastest_rate, system),
       .limit = 2.78,
       .formula = "h times the fastest rate of the nonlinear and varying terms",
       .subject = "the initial state" + (grid_.lines.empty() ? "" : " on " + grid_.description()),
       .hint = "; stiff terms may need `solver` = \"differences\"",
       .most = 1 << 19},
      time, initial_);
}

}  // namespace residua
