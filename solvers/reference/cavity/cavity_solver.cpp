#include "solvers/reference/cavity/cavity_solver.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "solvers/reference/cavity/stream_newton.hpp"

namespace residua {
namespace {

/// Newton's method reaches this Reynolds number from Stokes flow.
constexpr double first_reynolds_number = 200;
/// Continuation gives up after so many solves, or once its step is this share of what it has
/// reached.
constexpr int max_stages = 40;
constexpr double least_step = 0.02;

struct SolvedGrid {
  StreamScheme scheme;
  Tensor state;
};

/// Raises the inertia from zero, in steps that grow while Newton's method converges.
Tensor continue_from_stokes_flow(StreamNewton& newton, const StreamScheme& scheme,
                                 const Progress& progress) {
  const int nodes = scheme.cells() + 1;
  std::optional<Tensor> state =
      newton.solve(at::zeros({nodes, nodes, 2}, at::kDouble), StreamNewton::Guess::near, 0);
  if (!state) {
    Stop stop = newton.last_stop();
    stop.reason += ", even without inertia";
    stop.remedy = "check that the walls' velocities and the force are finite, and PETSc's options";
    throw SolveFailure(stop);
  }
  const double reynolds = scheme.reynolds_number(*state);
  double reached = 0;
  double step = first_reynolds_number / std::max(reynolds, first_reynolds_number);
  for (int stage = 0; stage < max_stages && step > least_step * reached; ++stage) {
    const double share = std::min(reached + step, 1.0);
    progress(reached, std::format("{} cells, Re {:.0f}", scheme.cells(), share * reynolds));
    if (const auto next = newton.solve(*state, StreamNewton::Guess::far, share)) {
      if (share == 1) return *next;
      state = next;
      reached = share;
      step *= 1.5;
    } else {
      step = (share - reached) / 3;
    }
  }
  Stop stop = newton.last_stop();
  stop.reason = std::format("continuation on {} cells reached Re {:.0f} of {:.0f}", scheme.cells(),
                            reached * reynolds, reynolds);
  stop.remedy = "raise `reference.cells`, or lower the Reynolds number";
  throw SolveFailure(stop);
}

SolvedGrid solve_grid(MPI_Comm comm, const EnclosedFlow& flow, int cells,
                      const std::optional<SolvedGrid>& coarse, const Progress& progress) {
  progress(0, std::format("{} cells", cells));
  const StreamScheme scheme(flow, cells);
  StreamNewton newton(comm, scheme);
  if (coarse) {
    const Tensor guess = scheme.carried_from(coarse->scheme, coarse->state);
    for (const auto distance : {StreamNewton::Guess::near, StreamNewton::Guess::far}) {
      if (const auto state = newton.solve(guess, distance, 1)) return {scheme, *state};
    }
  }
  return {scheme, continue_from_stokes_flow(newton, scheme, progress)};
}

Tensor sample(const SolvedGrid& solved, const Problem& problem, const Program& outputs) {
  const std::vector<Tensor> places = grid_coordinates(problem);
  return solved.scheme.sample(solved.state, outputs.derivatives(), places[0], places[1]);
}

/// What is not finite stays so.
SampledSolution without_corners(SampledSolution solution) {
  const Tensor mask = at::ones_like(solution.fields.front());
  for (const int i : {0, -1}) {
    for (const int j : {0, -1}) mask[i][j].zero_();
  }
  for (Tensor& field : solution.fields) field = field * mask;
  for (Tensor& score : solution.scores) score = score * mask;
  return solution;
}

}  // namespace

CavitySolver::CavitySolver(Problem problem)
    : problem_(std::move(problem)),
      flow_(problem_),
      outputs_(fields_and_scores(problem_), problem_.parameters) {}

SampledSolution CavitySolver::solution_of(const Tensor& sampled) const {
  const std::vector<Tensor> places = grid_coordinates(problem_);
  const std::vector<Derivative>& derivatives = outputs_.derivatives();
  for (const int component : {0, 1}) {
    const Derivative value{flow_.equations().velocity[component]};
    const Tensor velocity = sampled[std::ranges::find(derivatives, value) - derivatives.begin()];
    // On the walls the velocity is as given. In a corner, the wall that a component crosses wins.
    for (const int axis : {1 - component, component}) {
      for (const bool at_max : {false, true}) {
        velocity.select(axis, at_max ? -1 : 0)
            .copy_(flow_.wall_velocity(component, {axis, at_max}, places[1 - axis]));
      }
    }
  }
  return solution_from(problem_, outputs_, sampled.unbind());
}

SampledSolution CavitySolver::solve_once(MPI_Comm comm, int cells, const Progress& progress) const {
  return solution_of(sample(solve_grid(comm, flow_, cells, {}, progress), problem_, outputs_));
}

ConvergedSolution CavitySolver::solve(MPI_Comm comm, const CavitySettings& settings,
                                      const Progress& progress) const {
  const int finest = settings.cells << settings.refinements;
  std::optional<SolvedGrid> solved;
  Tensor coarse;
  std::optional<SampledSolution> earlier;
  double estimate = NAN;
  double shown = 0;
  for (int cells = settings.cells / 4; cells <= finest; cells *= 2) {
    const double share = (1 - shown) * (cells < settings.cells ? 0.2 : 0.7);
    try {
      solved = solve_grid(comm, flow_, cells, solved, [&](double done, std::string_view remark) {
        progress(shown + share * done, remark);
      });
    } catch (const SolveFailure&) {
      // Too coarse a grid can lack a solution. Three grids must remain.
      if (cells >= settings.cells || 8 * cells > finest) throw;
      solved.reset();
      coarse.reset();
      continue;
    }
    shown += share;
    const Tensor fine = sample(*solved, problem_, outputs_);
    if (coarse.defined()) {
      // Richardson: the error is c h^2 + O(h^4).
      const SampledSolution extrapolated = solution_of(fine + (fine - coarse) / 3);
      const SampledSolution compared = without_corners(extrapolated);
      estimate = earlier ? relative_distance(compared, *earlier) : NAN;
      if (estimate <= settings.tolerance) return {extrapolated, estimate};
      earlier = compared;
    }
    coarse = fine;
  }
  throw unconverged("cells", finest, settings.refinements, estimate, settings.tolerance);
}

}  // namespace residua
