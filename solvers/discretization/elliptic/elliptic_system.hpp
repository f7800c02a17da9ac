#pragma once

#include <optional>

#include "solvers/discretization/elliptic/elliptic_solver.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// A SteadyEquation as a system. A state is a framed field, and F is zero on its ring.
class EllipticSystem final : public DiscreteSystem {
 public:
  /// Needs a > 0, lambda >= 0 and gamma >= 0. The tolerance is that of its linear solves.
  explicit EllipticSystem(const SteadyEquation& equation,
                          double tolerance = EllipticSolver::full_accuracy);

  const SteadyStencil<double>& stencil() const { return stencil_; }

  /// The state is zero on the walls.
  Tensor from_points(const Tensor& values) override;
  Tensor to_points(const Tensor& w) override;

  /// It keeps the shape of w, which need not be flat.
  Tensor residual(const Instant& at) override;
  Matrix make_matrix() override { return shell_matrix(rows().size(), product_); }
  void linearise(const Instant& at, double shift, Mat matrix) override;
  /// An EllipticSolver does the whole solve.
  void choose_solver(KSP krylov, Mat matrix) override;

  /// The first t of 1, 1/2, 1/4, ... for which the convex energy E, with E' = F, falls enough along
  /// a Newton step.
  double step_length(const Tensor& u, const Tensor& delta);

 private:
  Tensor as_framed(const Tensor& w) const { return w.view({-1, framed(stencil_.grid(), 1)}); }

  SteadyStencil<double> stencil_;
  double gamma_;
  double tolerance_;
  std::optional<EllipticSolver> solver_;
  LinearMap product_;
  LinearMap inverse_;
};

}  // namespace residua
