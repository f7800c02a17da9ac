#include "jobs/reference/reference_solvers.hpp"

#include <format>

#include "solvers/reference/cavity/cavity_solver.hpp"
#include "solvers/reference/differences/difference_solver.hpp"
#include "solvers/reference/vorticity_solver.hpp"

namespace residua {
namespace {

constexpr Range tolerances{.min = 1e-13, .max = 1};
constexpr Range refinement_counts{.min = 0, .max = 16};

/// Collocation points in the finest solve allowed. Each takes about half a kilobyte per field.
constexpr double max_collocation_points = 1 << 22;
/// Per axis. The factors of that grid take about ten gigabytes.
constexpr int64_t max_cavity_cells = 2048;
/// On the finest mesh of finite differences. That admits one field on 1024 by 1024 cells.
constexpr double max_difference_unknowns = 1.2e6;

double collocation_points(const Problem& problem, int64_t modes) {
  double points = 1;
  for (const Axis& axis : problem.axes) {
    if (axis.name != "t") points *= static_cast<double>(axis.periodic ? modes : 2 * modes);
  }
  return points;
}

template <class Solver>
PosedSolver pose_spectral(const Problem& problem, const Settings& reference) {
  const auto solver = std::make_shared<const Solver>(problem);
  const FourierSettings settings = read_fourier_settings(reference, problem);
  const int64_t finest = settings.modes << settings.refinements;
  if (collocation_points(problem, finest) > max_collocation_points) {
    throw reference.error("modes", std::format("refining could reach {} modes per axis", finest),
                          "lower `reference.modes` or `reference.refinements`");
  }
  constexpr double seconds_per_point = 3e-4;  // Some thousand steps, as for the shipped problems.
  return {.solve = [=](MPI_Comm /*comm*/,
                       const Progress& progress) { return solver->solve(settings, progress); },
          .cost = seconds_per_point * collocation_points(problem, settings.modes)};
}

PosedSolver pose_cavity(const Problem& problem, const Settings& reference) {
  const auto solver = std::make_shared<const CavitySolver>(problem);
  const CavitySettings fallback;
  const CavitySettings settings{
      .cells = static_cast<int>(
          reference.integer("cells", fallback.cells, {.min = 32, .max = max_cavity_cells})),
      .refinements = static_cast<int>(
          reference.integer("refinements", fallback.refinements, refinement_counts)),
      .tolerance = reference.number("tolerance", fallback.tolerance, tolerances)};
  if (settings.cells % 4 != 0) {
    throw reference.error("cells", std::format("{} cannot be halved twice", settings.cells),
                          "write a multiple of 4");
  }
  if (const int finest = settings.cells << settings.refinements; finest > max_cavity_cells) {
    throw reference.error("cells", std::format("refining could reach {} cells per axis", finest),
                          "lower `reference.cells` or `reference.refinements`");
  }
  constexpr double seconds_per_cell = 1e-4;
  return {
      .solve = [=](MPI_Comm comm,
                   const Progress& progress) { return solver->solve(comm, settings, progress); },
      .cost = seconds_per_cell * settings.cells * settings.cells};
}

PosedSolver pose_differences(const Problem& problem, const Settings& reference) {
  const auto solver = std::make_shared<const DifferenceSolver>(problem);
  DifferenceSettings settings = default_difference_settings(problem);
  settings.cells = reference.integer("cells", settings.cells,
                                     {.min = DifferenceSettings::min_cells, .max = 1 << 20});
  if (settings.cells % 2 != 0) {
    throw reference.error("cells", std::format("{} cannot be halved", settings.cells),
                          "write an even number");
  }
  const auto fits = [&] { return solver->most_unknowns(settings) <= max_difference_unknowns; };
  while (settings.refinements > 0 && !fits()) --settings.refinements;
  settings.refinements =
      static_cast<int>(reference.integer("refinements", settings.refinements, refinement_counts));
  settings.tolerance = reference.number("tolerance", settings.tolerance, tolerances);
  settings.max_steps = reference.integer("max_steps", settings.max_steps, {.min = 1, .max = 1e9});
  if (!fits()) {
    throw reference.error("cells",
                          std::format("refining could reach {} cells per axis",
                                      settings.cells << settings.refinements),
                          "lower `reference.cells` or `reference.refinements`");
  }
  return {
      .solve = [=](MPI_Comm comm,
                   const Progress& progress) { return solver->solve(settings, comm, progress); },
      .cost = solver->cost(settings)};
}

}  // namespace

const std::vector<ReferenceSolver>& reference_solvers() {
  static const std::vector<ReferenceSolver> solvers = {
      {.name = "fourier",
       .keys = {"modes", "refinements", "tolerance", "max_steps"},
       .pose = pose_spectral<FourierSolver>,
       .resolves_defaults = true},
      {.name = "vorticity",
       .keys = {"modes", "refinements", "tolerance", "max_steps"},
       .pose = pose_spectral<VorticitySolver>},
      {.name = "cavity",
       .keys = {"cells", "refinements", "tolerance"},
       .pose = pose_cavity,
       .uses_ranks = true},
      {.name = "differences",
       .keys = {"cells", "refinements", "tolerance", "max_steps"},
       .pose = pose_differences,
       .uses_ranks = true},
  };
  return solvers;
}

FourierSettings read_fourier_settings(const Settings& reference, const Problem& problem) {
  // By the number of axes in space.
  constexpr std::array<int64_t, max_axes> modes = {256, 256, 64, 16};
  constexpr std::array<int64_t, max_axes> refinements = {5, 5, 2, 2};
  const std::size_t space = problem.axes.size() - (problem.has_time() ? 1 : 0);
  const FourierSettings fallback;
  return {.modes = reference.integer("modes", modes.at(space), {.min = 4, .max = 1 << 20}),
          .refinements = static_cast<int>(
              reference.integer("refinements", refinements.at(space), refinement_counts)),
          .tolerance = reference.number("tolerance", fallback.tolerance, tolerances),
          .max_steps = reference.integer("max_steps", fallback.max_steps, {.min = 1, .max = 1e9})};
}

}  // namespace residua
