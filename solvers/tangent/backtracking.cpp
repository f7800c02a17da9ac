#include "solvers/tangent/backtracking.hpp"

#include <cmath>
#include <format>

#include "core/error.hpp"

namespace residua {
namespace {

Tensor density_and_pressure(const Tensor& fields) { return fields.slice(-1, 0, 2); }

Tensor floor_of(const Tensor& initial) {
  const Tensor cells = density_and_pressure(initial).flatten(0, -2);
  Tensor floor = at::full({initial.size(-1)}, -HUGE_VAL, at::kDouble);
  density_and_pressure(floor).copy_(at::minimum(1e-6 * cells.mean(0), cells.amin(0)));
  return floor;
}

}  // namespace

Backtracking::Backtracking(const Timeline& time, SteppedCase stepped)
    : Shooting(time, std::move(stepped)), floor_(floor_of(initial())) {}

Tensor Backtracking::defect(const Tensor& state) const {
  require_state(state);
  const Tensor floored = at::maximum(state, floor_);
  return Shooting::defect(floored) + (state - floored);
}

NewtonStep Backtracking::newton_step(const Tensor& state) const {
  require_state(state);
  std::vector<std::string> remarks;
  const Tensor w = at::maximum(state, floor_);
  if (const auto raised = (state < floor_).sum().item<int64_t>(); raised > 0) {
    remarks.push_back(std::format(
        "{} of the anchor's densities and pressures had to be raised to the floor", raised));
  }

  const auto [r, delta] = sweep(w);
  // Defects below the rounding of w itself cannot be compared.
  const double allowed = std::max(energy(r), energy(1e-13 * w));
  const char* obstacle = nullptr;
  double alpha = 0;
  for (const double share : {1.0, 0.75, 0.5, 0.25, 0.125, 0.0625}) {
    const Tensor trial = w + share * delta;
    if (!(density_and_pressure(trial) > 0).all().item<bool>()) {
      obstacle = "makes a density or pressure negative";
    } else if (!(energy(defect(trial)) <= allowed)) {
      obstacle = "raises the residual";
    } else {
      alpha = share;
      break;
    }
  }

  if (alpha == 0) {
    remarks.push_back(std::format("uncorrected, since even the shortest step {}", obstacle));
  } else if (alpha < 1) {
    remarks.push_back(
        std::format("the step was shortened to {}, since a longer one {}", alpha, obstacle));
  }
  return {.delta = (w - state) + alpha * delta, .alpha = alpha, .remark = join(remarks, "; ")};
}

}  // namespace residua
