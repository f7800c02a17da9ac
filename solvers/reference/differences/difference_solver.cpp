#include "solvers/reference/differences/difference_solver.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "solvers/reference/differences/equilibrium.hpp"
#include "solvers/reference/differences/marching.hpp"
#include "solvers/reference/differences/sampling.hpp"

namespace residua {
namespace {

using namespace differences;

/// The error allowed per step of the first solve, as a share of the error allowed in the result.
constexpr double step_share = 3e-2;
/// Two solves with the same steps would agree on their error in time. So each step of the finer is
/// at most this share of the coarser's.
constexpr double step_ratio = 0.75;
/// After an estimate this far above the tolerance, the next solve will not be the last.
constexpr double out_of_reach = 100;
/// At a resonance, halving the spacing multiplies the sensitivity by sixteen.
constexpr double resonant_growth = 6;

/// The ranks that share one mesh. Each needs a slab wider than a stencil, and on a line a message
/// costs more than it saves. So the ranks form equal teams, which all do the same work.
class Team {
 public:
  Team(MPI_Comm comm, const Scheme& scheme, int64_t cells) {
    int rank = 0;
    int ranks = 1;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    const int64_t slabs = scheme.unknowns.space.size() == 2 ? cells / (stencil_reach + 1) : 1;
    int size = std::clamp<int64_t>(slabs, 1, ranks);
    while (ranks % size != 0) --size;
    MPI_Comm_split(comm, rank / size, rank, &comm_);
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { MPI_Comm_free(&comm_); }

  MPI_Comm comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// How a mesh compares with that of half its cells.
struct Comparison {
  int64_t cells = 0;
  double estimate = 0;
  bool is_resonant = false;
};

/// Whether one more mesh could meet the tolerance, converging at fourth order or as fast as of
/// late.
bool is_within_reach(const std::vector<Comparison>& comparisons, double tolerance) {
  if (comparisons.size() < 2) return true;
  const double estimate = comparisons.back().estimate;
  return estimate <= tolerance * std::max(20.0, comparisons.end()[-2].estimate / estimate);
}

SolveFailure resonance() {
  return undetermined("their matrix tends to a singular one as the mesh is refined");
}

/// Why none of at least one comparison was accepted.
SolveFailure disagreement(const std::vector<Comparison>& comparisons, double tolerance) {
  if (comparisons.back().is_resonant) return resonance();
  // Rounding can spoil the finest meshes.
  const auto best = std::ranges::min_element(comparisons, {}, [](const Comparison& c) {
    return std::isnan(c.estimate) ? INFINITY : c.estimate;
  });
  const std::string pair = std::format("{} and {} cells", best->cells / 2, best->cells);
  Stop stop{.solver = "the reference solver",
            .reason = std::format("{} differ by {:.2g}, above the tolerance of {:g}", pair,
                                  best->estimate, tolerance),
            .step = std::ssize(comparisons),
            .residual = NAN,
            .remedy = "raise `reference.tolerance` above that, or raise `reference.cells`"};
  if (!std::isfinite(best->estimate)) {
    stop.reason = pair + " do not both give finite fields and scores";
    stop.remedy = "check that [score] is defined on the whole grid";
  } else if (best + 1 != comparisons.end()) {
    stop.reason += "; finer meshes do worse, from rounding or since the problem is ill-posed";
    stop.remedy = "check the conditions, or raise `reference.tolerance` above that";
  } else if (best != comparisons.begin()) {
    if (const double order = std::log2(best[-1].estimate / best->estimate); order < 3) {
      stop.reason += std::format(
          "; the order of convergence is {:.1f}, not 4, as with a jump, a thin layer, a singular "
          "corner or an initial state that disagrees with the sides",
          order);
    }
  }
  return SolveFailure(stop);
}

}  // namespace

DifferenceSettings default_difference_settings(const Problem& problem) {
  const std::size_t space = problem.axes.size() - (marches(problem) ? 1 : 0);
  DifferenceSettings settings;
  if (space >= 2) {
    settings.cells = 64;
    settings.refinements = marches(problem) || problem.fields.size() > 1 ? 2 : 3;
  }
  // Next to a singular corner, a value between nodes is much worse than one at a node.
  int64_t fitted = problem.grid_cells(problem.axes.size() - 1);
  while (fitted > settings.cells && fitted % 4 == 0) fitted /= 2;
  while (2 * fitted <= settings.cells) fitted *= 2;
  if (fitted <= settings.cells && fitted % 2 == 0) settings.cells = fitted;
  return settings;
}

/// What one mesh gave.
struct DifferenceSolver::Level {
  SampledSolution solution;
  std::array<Line, 2> lines;
  Tensor equilibrium;  ///< The steady state or the first one, as from `Mesh::gather`.
  double sensitivity = 0;
  std::vector<double> longest_steps{};
};

DifferenceSolver::DifferenceSolver(Problem problem)
    : problem_(std::move(problem)),
      scheme_(checked_scheme(problem_)),
      outputs_(fields_and_scores(problem_), problem_.parameters) {
  for (const Derivative& derivative : outputs_.derivatives()) {
    if (!scheme_.unknowns.is_state(derivative)) {
      throw NotCovered("[score] needs a time derivative as high as the equations' own");
    }
  }
}

double DifferenceSolver::unknowns(int64_t cells) const {
  return std::pow(cells + 1, scheme_.unknowns.space.size()) * scheme_.unknowns.components.size();
}

double DifferenceSolver::most_unknowns(const DifferenceSettings& settings) const {
  return unknowns(settings.cells << settings.refinements);
}

double DifferenceSolver::cost(const DifferenceSettings& settings) const {
  // Most problems take one refinement, and a few hundred steps.
  const double seconds_per_unknown = scheme_.unknowns.marches ? 5e-4 : 3e-5;
  return seconds_per_unknown * unknowns(2 * settings.cells);
}

DifferenceSolver::Level DifferenceSolver::solve_level(int64_t cells, const StepControl& control,
                                                      const Level* coarser,
                                                      const std::vector<double>& longest,
                                                      MPI_Comm team,
                                                      const Progress& progress) const {
  if (cells < DifferenceSettings::min_cells / 2) {
    throw std::invalid_argument(std::format("{} cells are narrower than a stencil", cells));
  }
  progress(0, "");
  const Mesh mesh(scheme_, static_cast<int>(cells), team);
  const Vector hint =
      coarser ? mesh.distribute(transfer(coarser->equilibrium, coarser->lines, mesh)) : Vector();
  const auto [state, sensitivity] = find_equilibrium(scheme_, mesh, hint.get());
  const Tensor equilibrium = mesh.gather(state.get());

  GridSampler sampler(problem_, scheme_.unknowns, outputs_, mesh);
  std::vector<double> taken;
  if (scheme_.unknowns.marches) {
    DiscreteEquations equations(scheme_, scheme_.rules, mesh);
    const auto observe = [&](Vec w) { sampler.add(mesh.gather(w)); };
    taken =
        march(equations, state.get(), grid_times(problem_), control, longest, observe, progress);
  } else {
    sampler.add(equilibrium);
  }
  return {sampler.solution(), mesh.lines(), equilibrium, sensitivity, taken};
}

SampledSolution DifferenceSolver::solve_once(int64_t cells, const StepControl& control,
                                             MPI_Comm comm, const Progress& progress) const {
  const Team team(comm, scheme_, cells);
  return solve_level(cells, control, nullptr, {}, team.comm(), progress).solution;
}

ConvergedSolution DifferenceSolver::solve(const DifferenceSettings& settings, MPI_Comm comm,
                                          const Progress& progress) const {
  const Team team(comm, scheme_, settings.cells / 2);
  const int last = settings.refinements + 1;
  const bool is_plane = scheme_.unknowns.space.size() == 2;
  std::optional<Level> coarse;
  std::vector<Comparison> comparisons;
  double blow_up_time = NAN;
  double shown = 0;
  for (int level = 0; level <= last; ++level) {
    // In a plane, the last mesh costs more than all the others.
    if (is_plane && level == last && !is_within_reach(comparisons, settings.tolerance)) break;
    const int64_t cells = (settings.cells << level) / 2;
    const double share = (1 - shown) * (level == 0 ? 0.15 : 0.5);
    const std::string remark = std::format("{} cells", cells);
    const StepControl control{.tolerance = step_share * settings.tolerance,
                              .max_steps = settings.max_steps,
                              .refinement = level};
    const bool may_end = level == last || comparisons.empty() ||
                         comparisons.back().estimate <= out_of_reach * settings.tolerance;
    std::vector<double> longest = coarse && may_end ? coarse->longest_steps : std::vector<double>();
    for (double& step : longest) step *= step_ratio;

    std::optional<Level> fine;
    try {
      fine = solve_level(cells, control, coarse ? &*coarse : nullptr, longest, team.comm(),
                         [&](double done, std::string_view /*remark*/) {
                           progress(shown + share * done, remark);
                         });
    } catch (const BlowUp& failure) {
      // A finer mesh can cure a blow-up, but not one that stays put or comes ever sooner.
      const double time = failure.time() - problem_.axes.front().min;
      const bool stays = std::abs(time - blow_up_time) <= 0.02 * time;
      if (level == last || stays || 3 * time < blow_up_time) throw;
      blow_up_time = time;
    } catch (const SolveFailure& failure) {
      if (failure.stop().step >= settings.max_steps) throw;
      if (!comparisons.empty()) break;
      // A finer mesh may have a solution, but in a plane the search is dear.
      if (level == last || (is_plane && level > 0 && !coarse)) throw;
    }
    shown += share;
    if (fine && coarse) {
      const double estimate = relative_distance(fine->solution, coarse->solution);
      const bool is_resonant = fine->sensitivity > resonant_growth * coarse->sensitivity;
      if (estimate <= settings.tolerance && is_resonant) throw resonance();
      if (estimate <= settings.tolerance && may_end) return {fine->solution, estimate};
      comparisons.push_back({cells, estimate, is_resonant});
    }
    coarse = std::move(fine);
  }
  if (!comparisons.empty()) throw disagreement(comparisons, settings.tolerance);
  throw SolveFailure({.solver = "the reference solver",
                      .reason = "no two meshes in a row have a solution",
                      .step = last,
                      .residual = NAN,
                      .remedy = "raise `reference.cells`"});
}

}  // namespace residua
