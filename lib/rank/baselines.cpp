#include "rank/baselines.hpp"

#include <array>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "rank/scores.hpp"
#include "rank/shared_response.hpp"

namespace residua {
namespace {

Tensor distance_to_mean(const Physics& physics, const Tensor& states) {
  const Tensor tasks = tasks_of(physics, states);
  return squared_distances(tasks.mean(0), tasks, physics.weights());
}

Tensor distance_to_medoid(const Physics& physics, const Tensor& states) {
  const Tensor tasks = tasks_of(physics, states);
  const Tensor weights = physics.weights();
  return squared_distances(tasks[medoid(tasks, weights)], tasks, weights);
}

double own_correction(const Physics& physics, const Tensor& state) {
  try {
    const NewtonStep step = physics.newton_step(state);
    const auto size = (physics.task(step.delta).square() * physics.weights()).sum().item<double>();
    return step.alpha > 0 && !std::isnan(size) ? size / (step.alpha * step.alpha) : HUGE_VAL;
  } catch (const SolveFailure&) {
    return HUGE_VAL;
  }
}

}  // namespace

std::span<const Baseline> baselines() {
  static constexpr std::array table = {Baseline{"raw_residual", raw_residual}};
  return table;
}

std::span<const Baseline> further_baselines() {
  // A new Baseline has a row here.
  static constexpr std::array table = {Baseline{"candidate_correction", candidate_correction},
                                       Baseline{"centrality_mean", distance_to_mean},
                                       Baseline{"centrality_medoid", distance_to_medoid}};
  return table;
}

Tensor raw_residual(const Physics& physics, const Tensor& states) {
  std::vector<double> energies;
  for (const Tensor& state : states.unbind()) {
    const double energy = physics.energy(physics.defect(state));
    energies.push_back(std::isnan(energy) ? HUGE_VAL : energy);
  }
  return at::tensor(energies, at::kDouble);
}

Tensor candidate_correction(const Physics& physics, const Tensor& states) {
  std::vector<double> sizes;
  for (const Tensor& state : states.unbind()) sizes.push_back(own_correction(physics, state));
  return at::tensor(sizes, at::kDouble);
}

}  // namespace residua
