#include "solvers/reference/fourier_solver.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "solvers/reference/spectral_system.hpp"
#include "solvers/reference/walls.hpp"

namespace residua {
namespace {

/// The error allowed per step of the first solve, as a share of the error allowed in the result.
constexpr double step_share = 1e-3;

}  // namespace

FourierSolver::FourierSolver(Problem problem)
    : problem_(std::move(problem)),
      evolution_(as_evolution(problem_)),
      outputs_(fields_and_scores(problem_), problem_.parameters) {
  require_periodic_extension(problem_, evolution_);
  for (const Derivative& derivative : outputs_.derivatives()) {
    if (evolution_.component_of(derivative) < 0) {
      throw NotCovered("[score] needs a time derivative as high as the equations' own");
    }
  }
}

SampledSolution FourierSolver::solve_once(int64_t modes, const StepControl& control,
                                          const Progress& progress) const {
  FourierGrid grid(problem_, modes);
  // A source can be too local for the probes that found the equations odd.
  const bool mirrors = std::ranges::any_of(problem_.families, [](const Family& family) {
    return family.role == Role::equation && family.residual.names_coordinates();
  });
  SpectralSystem system(evolution_, grid, mirrors);
  const std::vector<double> times = grid_times(problem_);

  std::map<Derivative, std::vector<Tensor>> history;
  const auto observe = [&](std::span<const double> w) {
    for (const Derivative& derivative : outputs_.derivatives()) {
      history[derivative].push_back(grid.sample(system.spectrum_of(derivative, w)));
    }
  };
  integrate(system, system.start(times.front()), times, control, observe, progress);

  std::vector<Tensor> values;
  values.reserve(history.size());
  for (const auto& [derivative, slices] : history) values.push_back(at::stack(slices));
  return solution_from(problem_, outputs_, values);
}

ConvergedSolution FourierSolver::solve(const FourierSettings& settings,
                                       const Progress& progress) const {
  return refine_modes(std::bind_front(&FourierSolver::solve_once, this), settings, progress);
}

ConvergedSolution refine_modes(const SpectralSolve& solve_once, const FourierSettings& settings,
                               const Progress& progress) {
  const int last = settings.refinements + 1;
  std::optional<SampledSolution> coarse;
  double estimate = NAN;
  double shown = 0;
  for (int level = 0; level <= last; ++level) {
    const int64_t modes = (settings.modes << level) / 2;
    // Most problems end with the first pair, of which the finer takes the longer.
    const double share = (1 - shown) * (level == 0 ? 0.25 : 0.9);
    const std::string remark = std::format("{} modes", modes);
    const StepControl control{.tolerance = step_share * settings.tolerance,
                              .max_steps = settings.max_steps,
                              .refinement = level};
    std::optional<SampledSolution> fine;
    try {
      fine = solve_once(modes, control, [&](double done, std::string_view /*remark*/) {
        progress(shown + share * done, remark);
      });
    } catch (const SolveFailure& failure) {
      // Too coarse a grid can blow up where a finer one does not, but none takes fewer steps.
      if (level == last || failure.stop().step >= settings.max_steps) throw;
    }
    shown += share;
    estimate = fine && coarse ? relative_distance(*fine, *coarse) : NAN;
    if (estimate <= settings.tolerance) return {*fine, estimate};
    coarse = std::move(fine);
  }
  const int64_t finest = settings.modes << settings.refinements;
  throw unconverged("modes", finest, settings.refinements, estimate, settings.tolerance);
}

}  // namespace residua
