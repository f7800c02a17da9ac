#include "solvers/reference/spectral_solver.hpp"

#include <algorithm>

#include "solvers/discretization/fourier/evolution_system.hpp"
#include "solvers/discretization/fourier/odd_extension.hpp"
#include "solvers/discretization/fourier/vorticity_system.hpp"

namespace residua {
namespace {

/// The solve of the system that `make` gives for a grid.
template <class Make>
auto spectral_solve(const GridOutputs& outputs, const Make& make) {
  return [=](int64_t modes, StepControl control, const Progress& progress) {
    const Problem& problem = outputs.problem();
    auto system = make(grid_of_cells(space_axes(problem), modes));
    BoxGrid target = grid_over(space_axes(problem), at::IntArrayRef(problem.grid).slice(1));
    for (GridLine& line : target.lines) {
      if (problem.repeats_ends) line.layout = PointLayout::nodes;
    }
    const auto sample = [&](const Derivative& derivative, double t, const Tensor& w) {
      return system.basis().sample(system.spectrum_at(t, span_of(w), derivative), target);
    };
    if (target.lines.empty()) control.label.resolution.clear();
    return outputs.follow(system, system.start(problem.axes[0].min), control, sample, progress);
  };
}

}  // namespace

SpectralSolver::SpectralSolver(const GridOutputs& outputs, Solve once) : once_(std::move(once)) {
  const std::span<const Axis> space = space_axes(outputs.problem());
  while (least_modes_ < 1 << 24 &&
         !outputs.scales().are_seen_by(grid_of_cells(space, least_modes_))) {
    least_modes_ *= 2;
  }
}

SpectralSolver SpectralSolver::fourier(const Problem& problem) {
  const Evolution evolution = as_evolution(problem);
  const GridOutputs outputs(problem);
  require_periodic_extension(problem, evolution);
  outputs.require([&](const Derivative& d) { return evolution.component_of(d) >= 0; });
  // A source can be too local for the probes that found the equations odd.
  const bool mirrors = std::ranges::any_of(problem.families, [](const Family& family) {
    return family.role == Role::equation && family.residual.names_coordinates();
  });
  return SpectralSolver(outputs, spectral_solve(outputs, [=](const BoxGrid& grid) {
                          return EvolutionSystem(evolution, grid, {.mirrors = mirrors});
                        }));
}

SpectralSolver SpectralSolver::vorticity(const Problem& problem) {
  const IncompressibleFlow flow = as_incompressible_flow(problem);
  const Program start = initial_velocity(problem, flow);
  const GridOutputs outputs(problem);
  outputs.require([](const Derivative& d) { return d.orders[0] == 0; });
  return SpectralSolver(outputs, spectral_solve(outputs, [=](const BoxGrid& grid) {
                          return VorticitySystem(flow, start, grid);
                        }));
}

SampledSolution SpectralSolver::solve_once(int64_t modes, const StepControl& control,
                                           const Progress& progress) const {
  return once_(modes, control, progress);
}

ConvergedSolution SpectralSolver::solve(const ReferenceSettings& settings,
                                        const Progress& progress) const {
  const auto level = [&](const LevelRequest& request,
                         const Progress& report) -> std::optional<SolvedLevel> {
    if (request.size < least_modes_) return std::nullopt;
    return SolvedLevel{once_(request.size, request.control, report)};
  };
  return refine({.unit = "modes", .step_share = 1e-3, .solve = level}, settings, progress);
}

}  // namespace residua
