#include "rank/baselines.hpp"

#include <array>
#include <cmath>
#include <vector>

namespace residua {

std::span<const Baseline> baselines() {
  static constexpr std::array table = {Baseline{"raw_residual", raw_residual}};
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

}  // namespace residua
