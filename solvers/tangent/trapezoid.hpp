#pragma once

#include "solvers/tangent/shooting.hpp"

namespace residua {

/// A system w' = g(w), with one step of the trapezoidal rule from each frame to the next:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - w_k - (Dt / 2) (g(w_k) + g(w_{k+1}))
///
/// This defect needs no solve, as that of shooting would. The case's map gives only `solution`,
/// which like `correction` needs a live Runtime.
class TrapezoidalDefect final : public Shooting {
 public:
  TrapezoidalDefect(const Timeline& time, SteppedCase stepped,
                    std::shared_ptr<SemilinearSystem> system)
      : Shooting(time, std::move(stepped)), system_(std::move(system)) {}

  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override;

 private:
  std::shared_ptr<SemilinearSystem> system_;  // Whose states are its values at the points.
};

}  // namespace residua
