#pragma once
// Integrators that take a given number of equal steps, and whose tangent is the exact derivative of
// those steps. Ranking needs both.

#include <functional>
#include <memory>

#include "solvers/discretization/system.hpp"

namespace residua {

struct FrameStep {
  Tensor value;      ///< Phi(w), which is not finite if the integrator blew up.
  Tensor tangent{};  ///< Phi'(w) z, if there is a z.
};

/// The map Phi from frame k of a trajectory to the next. w, and z unless it is undefined, are
/// values at a system's points. It may keep a workspace, so it serves one thread at a time.
using FrameMap = std::function<FrameStep(int64_t k, const Tensor& w, const Tensor& z)>;

/// Frames lie `interval` apart, from the time `start`, with `count` steps between two.
struct EqualSteps {
  double start = 0;
  double interval = 1;
  int64_t count = 1;

  /// h.
  double size() const { return interval / static_cast<double>(count); }
  /// The time so many steps after frame k.
  double time_at(int64_t k, double steps = 0) const {
    return start + interval * static_cast<double>(k) + size() * steps;
  }
};

/// RK4 with an integrating factor, which is exact for L. Without an L it is the classical method.
/// It is stable while h |N'| stays below 2.78 on either axis, or below 2.6 in the left half plane.
FrameMap runge_kutta_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps);

/// Velocity Verlet, for a state (u, v) with N = (v, g(u)) and no L. It is stable while h times the
/// highest frequency stays below 2.
FrameMap verlet_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps);

/// The trapezoidal rule, with each step solved by Newton's method. It gives no tangent. Needs a
/// live Runtime. Throws SolveFailure.
FrameMap trapezoidal_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps);

/// The five-stage SDIRK method of order four in Hairer and Wanner's "Solving Ordinary Differential
/// Equations II". It is L-stable and stiffly accurate, and has no explicit stage, so it can restart
/// from a frame that is rough or violates the side conditions. Needs a live Runtime.
FrameMap implicit_map(const std::shared_ptr<DiscreteSystem>& system, EqualSteps steps);

}  // namespace residua
