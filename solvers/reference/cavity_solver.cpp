#include "solvers/reference/cavity_solver.hpp"

#include <algorithm>

#include "solvers/discretization/cavity/stream_system.hpp"
#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

/// Newton's method reaches this Reynolds number from Stokes flow.
constexpr double first_reynolds_number = 200;
/// Continuation gives up after so many solves, or once its step is this share of what it has
/// reached.
constexpr int max_stages = 40;
constexpr double least_step = 0.02;

/// The flow on one grid, as Newton's method finds it.
class CavityLevel {
 public:
  CavityLevel(MPI_Comm comm, const EnclosedFlow& flow, int64_t cells)
      : grid_(StreamSystem::clustered_grid(flow, cells)),
        system_(flow, grid_, comm),
        // A residual that has grown a hundredfold shows that the guess was too far.
        newton_(std::in_place, system_, NewtonMethod{.most_steps = 10, .divergence = 100}) {}

  /// Starts from the solution on a coarser grid, unless that is null or too far off.
  void solve(const CavityLevel* coarse, const Progress& progress) {
    progress(0, "");
    if (coarse) {
      const Tensor values = coarse->state_.view(coarse->grid_.shape(2));
      const Tensor guess = transfer(values, coarse->grid_, grid_, 0, by_cubics).view(-1);
      if (!solve_from(guess, 1, near)) solve_from(guess, 1, far);
    }
    if (!state_.defined()) continue_from_stokes_flow(progress);
    newton_.reset();  // Its factors are large.
  }

  Tensor sample(const GridOutputs& outputs) const {
    const std::vector<Tensor> places = grid_coordinates(outputs.problem());
    return system_.sample(state_, outputs.derivatives(), places[0], places[1]);
  }

 private:
  /// The steps that one factorisation serves, by how far off the guess is.
  static constexpr int near = 5;
  static constexpr int far = 1;

  bool solve_from(const Tensor& guess, double share_of_inertia, int lag) {
    system_.set_inertia(share_of_inertia);
    newton_->keep_preconditioner_for(lag);
    const std::optional<Tensor> found = newton_->solve(guess);
    if (found) state_ = *found;
    return found.has_value();
  }

  /// Raises the inertia from zero, in steps that grow while Newton's method converges.
  void continue_from_stokes_flow(const Progress& progress) {
    const int64_t cells = grid_.lines[0].cells();
    if (!solve_from(at::zeros({system_.rows().size()}, at::kDouble), 0, near)) {
      Stop stop = newton_->last_stop("the reference solver");
      stop.reason += std::format(" on {} cells, even without inertia", cells);
      stop.remedy =
          "check that the walls' velocities and the force are finite, and PETSc's options";
      throw SolveFailure(stop);
    }
    const double reynolds = system_.reynolds_number(state_);
    double reached = 0;
    double step = first_reynolds_number / std::max(reynolds, first_reynolds_number);
    for (int stage = 0; stage < max_stages && step > least_step * reached; ++stage) {
      const double share = std::min(reached + step, 1.0);
      progress(reached, std::format("Re {:.0f}", share * reynolds));
      if (solve_from(state_, share, far)) {
        if (share == 1) return;
        reached = share;
        step *= 1.5;
      } else {
        step = (share - reached) / 3;
      }
    }
    Stop stop = newton_->last_stop("the reference solver");
    stop.reason = std::format("continuation on {} cells reached Re {:.0f} of {:.0f}", cells,
                              reached * reynolds, reynolds);
    stop.remedy = "raise `reference.cells`, or lower the Reynolds number";
    throw SolveFailure(stop);
  }

  BoxGrid grid_;
  StreamSystem system_;
  std::optional<Newton> newton_;
  Tensor state_;
};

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

SampledSolution CavitySolver::solution_of(const Tensor& sampled) const {
  const std::vector<Tensor> places = grid_coordinates(outputs_.problem());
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
  return outputs_.from(sampled.unbind());
}

SampledSolution CavitySolver::solve_once(MPI_Comm comm, int cells, const Progress& progress) const {
  CavityLevel level(comm, flow_, cells);
  level.solve(nullptr, progress);
  return solution_of(level.sample(outputs_));
}

ConvergedSolution CavitySolver::solve(MPI_Comm comm, const ReferenceSettings& settings,
                                      const Progress& progress) const {
  std::unique_ptr<CavityLevel> last;  // Null after a failure.
  const auto extrapolate = [&](const LevelRequest& request,
                               const Progress& report) -> std::optional<SolvedLevel> {
    const std::unique_ptr<CavityLevel> coarse = std::exchange(last, nullptr);
    if (!outputs_.scales().are_seen_by(StreamSystem::clustered_grid(flow_, request.size)))
      return std::nullopt;
    auto level = std::make_unique<CavityLevel>(comm, flow_, request.size);
    level->solve(coarse.get(), report);
    last = std::move(level);
    if (!coarse) return std::nullopt;
    // Richardson: the error is c h^2 + O(h^4).
    const Tensor fine = last->sample(outputs_);
    const SampledSolution solution = solution_of(fine + (fine - coarse->sample(outputs_)) / 3);
    return SolvedLevel{solution, without_corners(solution)};
  };
  // Too coarse a grid can lack a solution. Three grids must remain.
  const auto is_hopeless = [&](const SolveFailure& /*failure*/, int64_t cells) {
    return cells >= settings.size || 8 * cells > settings.finest();
  };
  return refine({.first_divisor = 4, .solve = extrapolate, .is_hopeless = is_hopeless}, settings,
                progress);
}

}  // namespace residua
