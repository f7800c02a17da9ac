#include "solvers/reference/difference_solver.hpp"

#include <cmath>
#include <map>

#include "solvers/reference/equilibrium.hpp"

namespace residua {
namespace {

/// Two solves with the same steps would agree on their error in time. So each step of the finer is
/// at most this share of the coarser's.
constexpr double step_ratio = 0.75;

}  // namespace

struct DifferenceSolver::Solved {
  SolvedLevel level;
  BoxGrid grid;
  Tensor equilibrium;  ///< The steady state or the first one. Shape: [grid, components].
  std::vector<double> longest_steps{};
};

DifferenceSolver::DifferenceSolver(const Problem& problem)
    : outputs_(problem),
      scheme_(differences::fitted_scheme(problem,
                                         differences::wanted_cuts(problem, outputs_.scales()))) {
  outputs_.require([&](const Derivative& d) { return scheme_.unknowns.is_state(d); });
}

ReferenceSettings DifferenceSolver::default_settings() const {
  const Problem& problem = outputs_.problem();
  ReferenceSettings settings{.size = 128, .refinements = 6};
  if (dimensions() >= 2) {
    settings.size = 64;
    settings.refinements = scheme_.unknowns.marches || problem.fields.size() > 1 ? 2 : 3;
  }
  if (dimensions() == 3) return {.size = min_cells, .refinements = 1, .tolerance = 1e-3};
  // Next to a singular corner, a value between nodes is much worse than one at a node.
  int64_t fitted = problem.grid_cells(problem.axes.size() - 1);
  while (fitted > settings.size && fitted % 4 == 0) fitted /= 2;
  while (2 * fitted <= settings.size) fitted *= 2;
  if (fitted <= settings.size && fitted % 2 == 0) settings.size = fitted;
  return settings;
}

int64_t DifferenceSolver::least_per_piece(int64_t cells) const {
  // It doubles with the cells, so that two grids in a row differ in every piece.
  const int64_t share = dimensions() > 2 ? 1 : dimensions() == 2 ? 4 : 8;
  return std::max(cells / share, differences::least_points - 1 + cells / 8);
}

BoxGrid DifferenceSolver::grid_with(int64_t cells) const {
  const std::size_t first = scheme_.axes.size() - dimensions();
  return differences::fitted_grid(grid_of_cells(std::span(scheme_.axes).subspan(first), cells),
                                  scheme_.unknowns.space, scheme_.cuts, outputs_.scales(),
                                  least_per_piece(cells));
}

double DifferenceSolver::unknowns(int64_t cells) const {
  double count = std::pow(cells + 1, dimensions()) * scheme_.unknowns.components.size();
  for (const auto& [axis, cuts] : scheme_.cuts) {
    count *= 1 + static_cast<double>(cuts.size() * least_per_piece(cells)) / cells;
  }
  return count;
}

double DifferenceSolver::cost(const ReferenceSettings& settings) const {
  // Most problems take one refinement, and a few hundred steps.
  const double seconds_per_unknown = scheme_.unknowns.marches ? 5e-4 : 3e-5;
  return seconds_per_unknown * unknowns(2 * settings.size);
}

DifferenceSolver::Solved DifferenceSolver::solve_level(int64_t cells, const StepControl& control,
                                                       const Solved* coarser, MPI_Comm comm,
                                                       const Progress& progress) const {
  using namespace differences;
  if (cells < min_cells / 2) {
    throw std::invalid_argument(std::format("{} cells are narrower than a stencil", cells));
  }
  progress(0, "");
  // On a line a message costs more than it saves, so every rank does all the work.
  if (dimensions() < 2) comm = MPI_COMM_SELF;
  const Problem& problem = outputs_.problem();
  const std::size_t first = problem.axes.size() - dimensions();
  const BoxGrid grid = grid_with(cells);
  const std::vector<int64_t> shape = grid.shape(std::ssize(scheme_.unknowns.components));
  const Tensor hint = coarser ? transfer(coarser->equilibrium, coarser->grid, grid) : Tensor();
  const auto [state, sensitivity] = find_equilibrium(scheme_, grid, hint, control.label, comm);

  const std::vector<Tensor> places = grid_coordinates(problem);
  std::map<Derivative, GridDerivative> maps;
  for (const Derivative& d : outputs_.derivatives()) {
    maps.try_emplace(d, grid, std::span(places).subspan(first), std::span(d.orders).subspan(first));
  }
  const auto sample = [&](const Derivative& d, double t, const Tensor& w) {
    const bool is_initial = scheme_.unknowns.marches && t == problem.axes[0].min;
    if (const auto given = is_initial ? outputs_.initial_slice(d) : std::nullopt) return *given;
    return maps.at(d)(w.view(shape).select(-1, scheme_.unknowns.component_of(d)));
  };

  Solved solved{{.sensitivity = sensitivity}, grid, state.view(shape)};
  if (scheme_.unknowns.marches) {
    DifferenceSystem system(scheme_, scheme_.rules, grid, comm);
    solved.level.solution =
        outputs_.follow(system, state, control, sample, progress, &solved.longest_steps);
  } else {
    std::vector<Tensor> values;
    for (const Derivative& d : outputs_.derivatives()) values.push_back(sample(d, 0, state));
    solved.level.solution = outputs_.from(std::move(values));
  }
  return solved;
}

SampledSolution DifferenceSolver::solve_once(int64_t cells, const StepControl& control,
                                             MPI_Comm comm, const Progress& progress) const {
  return solve_level(cells, control, nullptr, comm, progress).level.solution;
}

ConvergedSolution DifferenceSolver::solve(const ReferenceSettings& settings, MPI_Comm comm,
                                          const Progress& progress) const {
  std::optional<Solved> last;  // Nothing after a failure.
  std::optional<Solved> coarse;
  const auto level = [&](const LevelRequest& request,
                         const Progress& report) -> std::optional<SolvedLevel> {
    coarse = std::exchange(last, std::nullopt);
    if (!outputs_.scales().are_seen_by(grid_with(request.size))) return std::nullopt;
    StepControl control = request.control;
    if (coarse && request.may_be_last) control.longest = coarse->longest_steps;
    for (double& step : control.longest) step *= step_ratio;
    last = solve_level(request.size, control, coarse ? &*coarse : nullptr, comm, report);
    return last->level;
  };
  double blow_up_time = NAN;
  const auto is_hopeless = [&](const SolveFailure& failure, int64_t cells) {
    // A finer grid may have a solution, but in a plane the search is dear.
    const auto* blow_up = dynamic_cast<const BlowUp*>(&failure);
    if (!blow_up) return dimensions() > 1 && cells >= settings.size && !coarse;
    // It can cure a blow-up, but not one that stays put or comes ever sooner.
    const double time = blow_up->time() - scheme_.axes.front().min;
    const double before = std::exchange(blow_up_time, time);
    return std::abs(time - before) <= 0.02 * time || 3 * time < before;
  };
  return refine({.step_share = 3e-2,
                 .order = 4,
                 .is_dear = dimensions() > 1,
                 .is_cheaper_early = true,
                 .solve = level,
                 .is_hopeless = is_hopeless},
                settings, progress);
}

}  // namespace residua
