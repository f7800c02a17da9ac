#include "solvers/tangent/equation/difference_solves.hpp"

#include <algorithm>
#include <format>

#include "solvers/integrators/chord.hpp"
#include "solvers/integrators/switching_steps.hpp"
#include "solvers/reference/equilibrium.hpp"
#include "solvers/reference/refinement.hpp"
#include "solvers/tangent/equation/steps.hpp"

namespace residua {
namespace {

using differences::MultigridSystem;

/// On so few unknowns, a search from further guesses is cheap.
constexpr int64_t searched_unknowns = 5000;

SolveFailure no_solution(std::string reason, std::string remedy) {
  return SolveFailure({.solver = "the direct solve",
                       .reason = std::move(reason),
                       .residual = NAN,
                       .remedy = std::move(remedy)});
}

/// A free constant has taken up what the sources leave unbalanced, which must be little. Where two
/// walls of a flow disagree it is not, but that is the grid's error.
void require_balanced_sources(const FormedCase& formed, const Tensor& state) {
  if (formed.form->is_constrained()) return;
  for (const int component : formed.differences->compiled.free_components) {
    const Tensor field = state.select(-1, component);
    const double moved = 10 * differences::RuleSystem::free_share * field.mean().item<double>();
    if (!(std::abs(moved) > field.std().item<double>())) continue;
    throw no_solution(
        std::format(
            "there is no solution: the sources of {} do not balance its flux through the sides",
            formed.form->problem().fields[formed.form->components()[component].field]),
        "subtract the mean from the source, or give a value on one side");
  }
}

/// Without its fluxes, a law does not say how fast a shock moves.
void require_no_shock(const BoxGrid& grid, const Tensor& state) {
  for (const Tensor& field : state.unbind(-1)) {
    for (int64_t a = 0; a < std::ssize(grid.lines); ++a) {
      const auto size = field.abs().max().item<double>();
      if (size < 1e-6 * state.abs().max().item<double>() || !has_step(field, grid.lines[a], a))
        continue;
      throw no_solution(
          "a shock forms, and the equations are not written as a conservation law",
          "write each flux inside `diff`, as in diff(h*u, t) + diff(h*u^2 + g*h^2/2, x), and give "
          "each side values or slopes of zero");
    }
  }
}

}  // namespace

Tensor solve_steady(MultigridSystem& system, const FormedCase& formed,
                    const std::vector<Tensor>& columns, const Tensor& guess, double tolerance) {
  const differences::CompiledScheme& compiled = formed.differences->compiled;
  const BoxGrid& grid = system.rules().grid();
  const SolveLabel label{"the direct solve", grid.description(), "task_points"};
  ChordMethod newton(system);
  const auto reach_from = [&](const Tensor& w) {
    for (const int c : compiled.free_components) w.select(-1, c).sub_(w.select(-1, c).mean());
    return newton.solve(span_of(w), tolerance) ? w : Tensor();
  };
  Tensor state = reach_from(guess.clone());
  const bool may_search = system.size() <= searched_unknowns;
  if (!state.defined() && may_search && compiled.free_components.empty()) {
    differences::Scheme scheme = compiled.scheme;
    for (const auto& [name, value] : formed.parameters) scheme.parameters[name] = value;
    if (!columns.empty()) scheme.columns = at::stack(columns, -1);
    return differences::find_equilibrium(scheme, grid, guess, label).state.view(guess.sizes());
  }
  if (!state.defined() && may_search) state = reach_from(at::zeros_like(guess));
  if (!state.defined()) {
    if (newton.is_singular() && may_search) {
      throw undetermined("their matrix is singular on " + label.resolution, label);
    }
    throw no_solution(
        "Newton's method found no solution on " + label.resolution,
        "check that the problem has one, and that the predictions are in physical units");
  }
  require_balanced_sources(formed, state);
  return state;
}

MarchedFrames solve_in_time(MultigridSystem& system, const FormedCase& formed,
                            const Tensor& initial, const std::vector<double>& times,
                            double tolerance) {
  const differences::CompiledScheme& compiled = formed.differences->compiled;
  const BoxGrid& grid = system.rules().grid();
  const double start = formed.form->problem().axes[0].min;
  differences::AlgebraicRows algebraic(system.rules());
  ChordMethod settler(algebraic);
  const auto settle = [&](double t, Values w, double allowed) {
    if (algebraic.size() == 0) return true;
    std::vector<double>& own = algebraic.take_from(w);
    const bool is_solved = settler.solve(own, allowed, t);
    algebraic.put_back(own.data());
    return is_solved;
  };

  const ConstValues given = span_of(initial);
  std::vector<double> w(given.begin(), given.end());
  if (!std::isfinite(system.norm(w))) {
    throw no_solution("an initial value is not a finite number on " + grid.description(),
                      "give its limit there, with where(a < b, p, q)");
  }
  if (!settle(start, w, tolerance / 100)) {
    if (settler.is_singular()) {
      throw undetermined("their matrix is singular at the first time", {"the direct solve"});
    }
    throw no_solution("the constraints and conditions cannot be met at the first time",
                      "check that the problem has a solution, and the units of the inputs");
  }

  SwitchingControl control{.tolerance = tolerance,
                           .implicit_cost = grid.lines.size() < 2           ? 8.0
                                            : formed.form->is_constrained() ? 200.0
                                                                            : 50.0,
                           .most_work = std::clamp(1e9 / system.size(), 2e4, 2e6),
                           .stretches = formed.geometry->in_time};
  if (compiled.is_explicit) {
    control.rate = [&](double t, Values state, double allowed, Values rate) {
      if (!settle(t, state, allowed)) return false;
      system.rules().rates(t, state, rate);
      return true;
    };
  }
  const std::vector<int64_t>& stored = formed.measure().layout().stored;
  const int64_t components = initial.size(-1);
  std::vector<int64_t> shape = grid.shape(std::ssize(times));
  shape.push_back(std::ssize(stored));
  MarchedFrames found{at::empty(shape, at::kDouble)};
  auto* next = found.frames.data_ptr<double>();
  const auto observe = [&, stride = times.size() * stored.size()](ConstValues state) {
    for (std::size_t node = 0; node < state.size() / components; ++node) {
      for (std::size_t s = 0; s < stored.size(); ++s) {
        next[node * stride + s] = state[node * components + stored[s]];
      }
    }
    next += stored.size();
  };
  found.least_tolerance = step_through(system, std::move(w), start, times, control, observe);
  if (formed.differences->may_steepen && !formed.form->law()) {
    require_no_shock(grid, found.frames.select(-2, -1));
  }
  return found;
}

}  // namespace residua
