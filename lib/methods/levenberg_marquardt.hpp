#pragma once

#include "methods/gauss_newton_step.hpp"

namespace residua {

/// Where a Levenberg-Marquardt iteration stands. Tensors are float64, on one device.
struct Iterate {
  Tensor theta;  ///< Shape: [P].
  Tensor
      damping;  ///< lambda, for rows that are weighted so that C'C has a trace near 1. Shape: [].
  Tensor step;  ///< The last direction p, which the next one leans on. Shape: [P].
};

/// One step with geodesic acceleration, judged on its own rows, which are `support` linearised at
/// the iterate, and which `solve` has factored with its damping. Theta keeps its bits if no length
/// lowers the energy. With `longest` below 1 it is only that share of a step, without momentum,
/// which leaves the damping alone. It waits for no device.
Iterate levenberg_marquardt_step(const Iterate& from, const Support& support,
                                 const Linearisation& rows, const DampedSolver& solve,
                                 double longest = 1);

/// b(theta), where a row that is not finite counts as twice what it is in `before`. So a step may
/// leave an equation's domain at a few points, as u^1.2 does where u is zero, but gains nothing.
Tensor residual_or_worse(const Support& support, const Tensor& theta, const Tensor& before);

}  // namespace residua
