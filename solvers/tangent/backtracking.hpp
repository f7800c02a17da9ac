#pragma once

#include "solvers/tangent/shooting.hpp"

namespace residua {

/// Multiple shooting for a gas, whose density and pressure, the first two fields, must stay
/// positive.
///
/// Before a frame is stepped, both are raised to a floor: 1e-6 of their initial means, or their
/// least initial values if those are smaller.
class Backtracking final : public Shooting {
 public:
  Backtracking(const Timeline& time, SteppedCase stepped);

  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override { return newton_step(state).delta; }

  /// From the floored state w, the largest alpha of 1, 3/4, 1/2, 1/4, 1/8 and 1/16 for which
  /// w + alpha delta is positive and its defect has no more energy than w's; failing that, 0.
  NewtonStep newton_step(const Tensor& state) const override;

 private:
  Tensor floor_;  // One value per field; -inf for the velocities.
};

}  // namespace residua
