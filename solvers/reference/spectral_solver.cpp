#include "solvers/reference/spectral_solver.hpp"

#include <algorithm>

#include "equation/free_constants.hpp"
#include "solvers/discretization/fourier/evolution_system.hpp"
#include "solvers/discretization/fourier/odd_extension.hpp"
#include "solvers/discretization/fourier/periodic_system.hpp"
#include "solvers/discretization/fourier/vorticity_system.hpp"

namespace residua {
namespace {

BoxGrid output_grid(const Problem& problem) {
  BoxGrid target = grid_over(space_axes(problem), at::IntArrayRef(problem.grid).slice(1));
  for (GridLine& line : target.lines) {
    if (problem.repeats_ends) line.layout = PointLayout::nodes;
  }
  return target;
}

/// A series at the points of a grid, which may repeat the ends of its periods.
Tensor values_on(const Tensor& series, const BoxGrid& target) {
  std::vector<int64_t> cells(target.lines.size());
  std::ranges::transform(target.lines, cells.begin(), &GridLine::cells);
  Tensor values = values_of(series, cells);
  for (int64_t a = 0; a < std::ssize(cells); ++a) {
    values = values.index_select(a + 1, at::arange(target.lines[a].points).remainder(cells[a]));
  }
  return values;
}

/// The solve of the system that `make` gives for a grid.
template <class Make>
auto spectral_solve(const GridOutputs& outputs, const Make& make) {
  return [=](int64_t modes, StepControl control, const Progress& progress) {
    const Problem& problem = outputs.problem();
    auto system = make(grid_of_cells(space_axes(problem), modes));
    const BoxGrid target = output_grid(problem);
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

SpectralSolver SpectralSolver::constrained(const Problem& problem) {
  if (fields_with_free_constants(problem).empty()) throw NotCovered("no field has a free constant");
  const auto form = std::make_shared<const PeriodicForm>(problem);
  const Tensor no_numbers = at::empty({1, 0}, at::kDouble);
  require_determined(*form, no_numbers);
  std::vector<Formulas> starts;
  for (const Derivative& unknown : std::span(form->unknowns()).first(form->components())) {
    starts.push_back(form->compile({initial_value(problem, unknown)}, {unknown}));
  }
  const GridOutputs outputs(problem);
  outputs.require([&](const Derivative& d) { return form->unknown_of(d) >= 0; });

  const double t_min = problem.axes[0].min;
  const auto system_of = [=](int64_t modes) {
    const std::vector<int64_t> points(form->box().lines.size(), modes);
    PeriodicData data{.numbers = no_numbers};
    const auto series = [&](const Formulas& formula) {
      return series_of(formula, *form, t_min, no_numbers, {}, points);
    };
    std::ranges::transform(starts, std::back_inserter(data.initial), series);
    std::ranges::transform(form->steady(), std::back_inserter(data.steady), series);
    return PeriodicSystem(form, data, points);
  };
  PeriodicSystem probe = system_of(problem.axes.size() > 3 ? 32 : 128);
  const Tensor kept = probe.to_points(probe.from_points(probe.initial()));
  if (((kept - probe.initial()).norm() > 1e-2 * probe.initial().norm()).item<bool>()) {
    throw NotCovered("the initial state does not satisfy the constraints");
  }

  return SpectralSolver(outputs, [=](int64_t modes, const StepControl& control,
                                     const Progress& progress) {
    PeriodicSystem system = system_of(modes);
    const BoxGrid target = output_grid(outputs.problem());
    const auto sample = [&](const Derivative& d, double t, const Tensor& w) {
      const Tensor series = system.unknowns(t, w)[form->unknown_of(d)];
      const Band band = band_of(series, target.lines.size());
      return values_on(series.unsqueeze(0) * derivative_symbol(band, form->box(), d.orders),
                       target);
    };
    return outputs.follow(system, system.from_points(system.initial()), control, sample, progress);
  });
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
