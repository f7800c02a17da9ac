#pragma once

#include <optional>

#include "solvers/discretization/elliptic/multigrid.hpp"
#include "solvers/petsc/five_point_factor.hpp"
#include "solvers/petsc/linear_solves.hpp"

namespace residua {

/// Solves (A + lambda + share gamma diag(w^2)) x = b by PETSc's CG, preconditioned by multigrid.
/// Where that stalls, as among many tiny islands of great contrast, a sparse factor takes its
/// place.
///
/// All fields are framed. PETSc's options reach it with the prefix `steady_`. It needs a live
/// Runtime and serves one thread, and the stencil must outlive it.
class EllipticSolver {
 public:
  static constexpr double full_accuracy = 1e-12;

  EllipticSolver(const SteadyStencil<double>& stencil, double share, const Tensor& w,
                 double tolerance = full_accuracy);

  /// The ring of b is ignored, and that of x is zero. Throws SolveFailure if b is not finite, if CG
  /// does not reach the relative tolerance in the energy norm, or if the true residual contradicts
  /// it.
  Tensor solve(const Tensor& b);

  /// CG's iterations in the last solve, with both preconditioners.
  int64_t iterations() const { return iterations_; }

  /// product = (A + lambda + share gamma diag(w^2)) x
  void multiply(ConstValues x, Values product) const;

 private:
  void precondition(ConstValues b, Values x);
  LinearSolution iterate(const Tensor& b);
  void factorise();

  const SteadyStencil<double>& stencil_;
  double tolerance_;
  std::vector<double> shift_;
  LineMultigrid multigrid_;
  std::optional<FivePointFactor> factor_;
  int64_t iterations_ = 0;
  bool stops_early_ = false;  // By PETSc's options.
};

/// The maximum norm.
inline double largest_entry(const Tensor& field) { return field.abs().max().item<double>(); }

}  // namespace residua
