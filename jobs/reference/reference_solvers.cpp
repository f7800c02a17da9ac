#include "jobs/reference/reference_solvers.hpp"

#include <array>
#include <cmath>
#include <format>
#include <optional>

#include "solvers/discretization/grid.hpp"
#include "solvers/reference/cavity_solver.hpp"
#include "solvers/reference/difference_solver.hpp"
#include "solvers/reference/element_solver.hpp"
#include "solvers/reference/spectral_solver.hpp"
#include "solvers/reference/volume_solver.hpp"

namespace residua {
namespace {

/// The sizes that a solver can take.
struct Sizes {
  const char* key = "cells";
  std::string prefix{};  ///< Of that key, `refinements` and `tolerance`.
  int64_t least = 4;
  int64_t multiple = 1;
  /// Whether so fine a grid is within the solver's limit.
  std::function<bool(int64_t size)> fits{};
};

ReferenceSettings read_settings(const Settings& reference, ReferenceSettings settings,
                                const Sizes& sizes) {
  const std::string key = sizes.prefix + sizes.key;
  settings.size = reference.integer(key, settings.size,
                                    {.min = static_cast<double>(sizes.least), .max = 1 << 20});
  if (settings.size % sizes.multiple != 0) {
    const bool twice = sizes.multiple == 4;
    throw reference.error(
        key, std::format("{} cannot be halved{}", settings.size, twice ? " twice" : ""),
        twice ? "write a multiple of 4" : "write an even number");
  }
  while (settings.refinements > 0 && !sizes.fits(settings.finest())) --settings.refinements;
  settings.refinements = static_cast<int>(
      reference.integer(sizes.prefix + "refinements", settings.refinements, {.min = 0, .max = 16}));
  settings.tolerance =
      reference.number(sizes.prefix + "tolerance", settings.tolerance, {.min = 1e-13, .max = 1});
  settings.max_steps = reference.integer("max_steps", settings.max_steps, {.min = 1, .max = 1e9});
  if (sizes.fits(settings.finest())) return settings;
  throw reference.error(
      key, std::format("refining could reach {} {} per axis", settings.finest(), sizes.key),
      std::format("lower `reference.{}` or `reference.{}refinements`", key, sizes.prefix));
}

ReferenceSettings within(double seconds, ReferenceSettings settings) {
  settings.seconds = seconds;
  return settings;
}

double collocation_points(const Problem& problem, int64_t modes) {
  double points = 1;
  for (const Axis& axis : problem.axes) {
    if (axis.name != "t") points *= static_cast<double>(axis.periodic ? modes : 2 * modes);
  }
  return points;
}

template <SpectralSolver (*make)(const Problem&)>
PosedSolver pose_spectral(const Problem& problem, const Settings& reference) {
  const SpectralSolver solver = make(problem);
  // By the number of axes in space.
  constexpr std::array<ReferenceSettings, max_grid_axes> defaults = {
      {{256, 5}, {256, 5}, {64, 2}, {16, 2}}};
  // A collocation point takes about half a kilobyte per field.
  const auto fits = [&](int64_t modes) { return collocation_points(problem, modes) <= 1 << 22; };
  ReferenceSettings settings = defaults.at(space_axes(problem).size());
  // The fewest modes only touch the narrow data. Resolving it takes two more doublings.
  if (4 * solver.least_modes() > settings.finest() && !reference.has("modes")) {
    throw NotCovered("the data are too narrow for an even grid");
  }
  settings.size = std::max(settings.size, 2 * solver.least_modes());
  settings = read_settings(reference, settings, {.key = "modes", .fits = fits});
  constexpr double seconds_per_point = 3e-4;  // Some thousand steps, as for the shipped problems.
  return {.solve =
              [=](MPI_Comm /*comm*/, double seconds, const Progress& progress) {
                return solver.solve(within(seconds, settings), progress);
              },
          .cost = seconds_per_point * collocation_points(problem, settings.size)};
}

PosedSolver pose_cavity(const Problem& problem, const Settings& reference) {
  const CavitySolver solver(problem);
  // The factors for 2048 cells take about ten gigabytes.
  const ReferenceSettings settings = read_settings(
      reference, {.size = 128, .refinements = 2, .tolerance = 1e-3},
      {.least = 32, .multiple = 4, .fits = [](int64_t cells) { return cells <= 2048; }});
  constexpr double seconds_per_cell = 1e-4;
  return {.solve =
              [=](MPI_Comm comm, double seconds, const Progress& progress) {
                return solver.solve(comm, within(seconds, settings), progress);
              },
          .cost = seconds_per_cell * settings.size * settings.size};
}

PosedSolver pose_differences(const Problem& problem, const Settings& reference) {
  const DifferenceSolver solver(problem);
  // This admits one field on 1024 by 1024 cells.
  const auto fits = [&](int64_t cells) { return solver.unknowns(cells) <= 1.2e6; };
  const ReferenceSettings settings =
      read_settings(reference, solver.default_settings(),
                    {.least = DifferenceSolver::min_cells, .multiple = 2, .fits = fits});
  return {.solve =
              [=](MPI_Comm comm, double seconds, const Progress& progress) {
                return solver.solve(within(seconds, settings), comm, progress);
              },
          .cost = solver.cost(settings)};
}

PosedSolver pose_elements(const Problem& problem, const Settings& reference) {
  const ElementSolver solver(problem);
  const bool is_plane = solver.form().dimension() == 2;
  ReferenceSettings settings = solver.default_settings();
  settings.size =
      reference.integer("first_cells", settings.size, {.min = 1, .max = is_plane ? 256.0 : 32.0});
  settings.refinements = static_cast<int>(
      reference.integer("refinements", settings.refinements, {.min = 0, .max = 16}));
  settings.tolerance = reference.number("tolerance", settings.tolerance, {.min = 1e-13, .max = 1});
  settings.max_steps = reference.integer("max_steps", settings.max_steps, {.min = 1, .max = 1e9});
  int degree = 0;
  if (reference.has("degree")) {
    degree = static_cast<int>(reference.integer(
        "degree", 0,
        {.min = solver.form().has_pressure() ? 3.0 : 2.0, .max = is_plane ? 6.0 : 4.0}));
  }
  return {.solve =
              [=](MPI_Comm comm, double seconds, const Progress& progress) {
                return solver.solve(within(seconds, settings), degree, comm, progress);
              },
          .cost = (problem.has_time() ? 10.0 : 1.0) * (is_plane ? 1 : 5) * problem.fields.size()};
}

/// The solver of high order that covers a conservation law while it is smooth, if any does.
std::optional<PosedSolver> pose_smooth(const Problem& problem, const Settings& reference) {
  try {
    PosedSolver posed = pose_spectral<SpectralSolver::fourier>(problem, reference);
    reference.leave_out("cells");
    return posed;
  } catch (const NotCovered&) {
    reference.leave_out("modes");
  }
  try {
    return pose_differences(problem, reference);
  } catch (const NotCovered&) {
    for (const char* key : {"cells", "refinements", "tolerance"}) reference.leave_out(key);
    return std::nullopt;
  }
}

PosedSolver pose_volumes(const Problem& problem, const Settings& reference) {
  const VolumeSolver solver(problem);
  const std::optional<PosedSolver> smooth = pose_smooth(problem, reference);
  const auto cells_in_all = [&](int64_t cells) {
    return std::pow(cells, space_axes(problem).size());
  };
  ReferenceSettings settings = solver.default_settings();
  if (reference.has("tolerance")) settings.tolerance = reference.number("tolerance", 0, positive);
  settings =
      read_settings(reference, settings,
                    {.prefix = "shock_", .least = 16, .multiple = 4, .fits = [&](int64_t cells) {
                       return cells_in_all(cells) <= 1 << 22;
                     }});
  const auto solve = [=](MPI_Comm comm, double seconds, const Progress& progress) {
    const Stopwatch clock;
    try {
      if (smooth && !solver.has_jumps(within(seconds, settings), progress)) {
        return smooth->solve(comm, seconds / 2, progress);
      }
    } catch (const SolveFailure&) {  // NOLINT(bugprone-empty-catch): a shock may be just forming.
    }
    return solver.solve(within(seconds - clock.seconds(), settings), progress);
  };
  constexpr double seconds_per_update = 1e-6;
  return {.solve = solve, .cost = seconds_per_update * cells_in_all(settings.size) * settings.size};
}

}  // namespace

// A new solver is a class in solvers/reference/ that throws NotCovered for what it cannot solve and
// calls `refine`, with a row here.
const std::vector<ReferenceSolver>& reference_solvers() {
  static const std::vector<ReferenceSolver> solvers = {
      {.name = "volumes",
       .keys = {"shock_cells", "shock_refinements", "shock_tolerance", "modes", "cells",
                "refinements", "tolerance", "max_steps"},
       .pose = pose_volumes},
      {.name = "fourier",
       .keys = {"modes", "refinements", "tolerance", "max_steps"},
       .pose = pose_spectral<SpectralSolver::fourier>},
      {.name = "vorticity",
       .keys = {"modes", "refinements", "tolerance", "max_steps"},
       .pose = pose_spectral<SpectralSolver::vorticity>},
      {.name = "constrained",
       .keys = {"modes", "refinements", "tolerance", "max_steps"},
       .pose = pose_spectral<SpectralSolver::constrained>},
      {.name = "cavity",
       .keys = {"cells", "refinements", "tolerance"},
       .pose = pose_cavity,
       .uses_ranks = true},
      {.name = "differences",
       .keys = {"cells", "refinements", "tolerance", "max_steps"},
       .pose = pose_differences,
       .uses_ranks = true},
      {.name = "elements",
       .keys = {"first_cells", "degree", "refinements", "tolerance", "max_steps"},
       .pose = pose_elements,
       .uses_ranks = true,
       .needs_box = false},
  };
  return solvers;
}

}  // namespace residua
