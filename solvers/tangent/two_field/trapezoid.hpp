#pragma once

#include "solvers/tangent/trajectory.hpp"
#include "solvers/tangent/two_field/system.hpp"

namespace residua {

/// The two-field system with one step of the trapezoidal rule from each frame to the next:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - w_k - (Dt / 2) (g(w_k) + g(w_{k+1}))
///
/// `correction` and `solve` need a live Runtime.
class TrapezoidalDefect final : public TrajectoryPhysics {
 public:
  TrapezoidalDefect(TwoFieldSystem system, Tensor initial, Frames frames);

  Tensor lift(const Tensor& prediction) const override { return prediction; }
  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override;

  /// The solution by `steps` trapezoidal steps per frame interval, each solved by Newton's method.
  /// With one, it is the zero of the defect. Throws SolveFailure.
  Tensor solve(int64_t steps) const;

 private:
  /// g(w). Shapes: frame -> frame, contiguous.
  Tensor rate(const Tensor& w) const;

  TwoFieldSystem system_;
};

}  // namespace residua
