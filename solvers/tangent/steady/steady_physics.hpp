#pragma once

#include <string_view>

#include "rank/physics.hpp"
#include "solvers/tangent/steady/equation.hpp"

namespace residua {

/// hx hy r'(A + lambda)^-1 r, with r = F(w_i) after zeroing the boundary of w_i.
inline constexpr std::string_view variational_common = "variational_common";
/// The same with A + lambda + 0.75 gamma diag(w_i^2).
inline constexpr std::string_view variational_adapted = "variational_adapted";

/// One case of stationary reaction-diffusion. A state is a stored field, and so is the task. The
/// defect is F(w) at the unknowns, from w's own boundary values, and w itself on the walls.
class SteadyPhysics final : public Physics {
 public:
  /// Needs a > 0, lambda >= 0 and gamma >= 0.
  explicit SteadyPhysics(const SteadyEquation& equation)
      : equation_(equation), stencil_(equation) {}

  /// A prediction on fewer nodes has its sine series padded with zeros.
  Tensor lift(const Tensor& prediction) const override;
  Tensor task(const Tensor& state) const override { return state; }
  Tensor weights() const override;
  Tensor defect(const Tensor& state) const override;
  /// hx hy sum F^2 over the unknowns, plus the trapezoid integral of w^2 along each wall.
  double energy(const Tensor& defect) const override;
  Tensor correction(const Tensor& state) const override;
  bool is_affine() const override { return equation_.gamma == 0; }
  /// An estimate is infinite, and so last, for a candidate whose defect overflows.
  std::map<std::string, Tensor> estimates(const Tensor& states) const override;
  std::unique_ptr<Certifier> certifier() const override;

  /// The state whose defect is zero, by damped Newton from zero. Throws SolveFailure.
  Tensor solve() const;

 private:
  /// F(w) at the unknowns and zero on the ring. Shapes: framed -> framed.
  Tensor residual(const Tensor& w) const;

  SteadyEquation equation_;
  SteadyStencil<double> stencil_;
};

}  // namespace residua
