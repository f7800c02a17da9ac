#pragma once

#include <string_view>

#include "rank/physics.hpp"
#include "solvers/discretization/elliptic/elliptic_system.hpp"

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
  explicit SteadyPhysics(const SteadyEquation& equation) : equation_(equation), system_(equation) {}

  /// A prediction on fewer nodes has its sine series padded with zeros.
  Tensor lift(const Tensor& prediction) const override;
  Tensor task(const Tensor& state) const override { return state; }
  Tensor weights() const override { return system_.weights(); }
  Tensor defect(const Tensor& state) const override;
  /// hx hy sum F^2 over the unknowns, plus the trapezoid integral of w^2 along each wall.
  double energy(const Tensor& defect) const override;
  Tensor correction(const Tensor& state) const override;
  bool is_affine() const override { return equation_.gamma == 0; }
  /// An estimate is infinite, and so last, for a candidate whose defect overflows.
  std::map<std::string, Tensor> estimates(const Tensor& states) const override;
  std::unique_ptr<Certifier> certifier() const override;

 private:
  SteadyEquation equation_;
  mutable EllipticSystem system_;
};

}  // namespace residua
