#include "solvers/tangent/steady/elliptic_solver.hpp"

#include <petscksp.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "solvers/petsc/handles.hpp"
#include "solvers/petsc/lock.hpp"
#include "solvers/tangent/petsc_vector.hpp"
#include "solvers/tangent/trajectory.hpp"

namespace residua {
namespace {

constexpr double tolerance = 1e-12;
constexpr PetscInt iteration_limit = 60;
/// The largest error, relative to max|x|, that the true residual may reveal after convergence.
constexpr double error_limit = 1e-6;

SolveFailure failure(std::string reason, int64_t step, double residual) {
  return SolveFailure({.solver = "the stationary solve",
                       .reason = std::move(reason),
                       .step = step,
                       .residual = residual,
                       .remedy = "check that inputs and predictions are in physical units; if the "
                                 "diffusion spans more than eight decades, clip its extremes"});
}

std::vector<double> shift_of(const SteadyStencil<double>& stencil, double share, const Tensor& w) {
  const double* values = w.const_data_ptr<double>();
  std::vector<double> shift(w.numel());
  stencil.grid().for_unknowns([&](int64_t p) { shift[p] = stencil.reaction(share, values[p]); });
  return shift;
}

/// The callback of a shell, which is a Mat or a PC. Other threads may use PETSc while it computes.
template <auto get_context, auto kernel, class Shell>
PetscErrorCode call(Shell shell, Vec from, Vec to) {
  EllipticSolver* solver = nullptr;
  const PetscScalar* in = nullptr;
  PetscScalar* out = nullptr;
  PetscFunctionBeginUser;
  PetscCall(get_context(shell, static_cast<void*>(&solver)));
  PetscCall(VecGetArrayRead(from, &in));
  PetscCall(VecGetArrayWrite(to, &out));
  try {
    const PetscUnlock unlock;
    (solver->*kernel)(in, out);
  } catch (const PetscFailure& error) {
    PetscFunctionReturn(error.code());
  }
  PetscCall(VecRestoreArrayWrite(to, &out));
  PetscCall(VecRestoreArrayRead(from, &in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

EllipticSolver::EllipticSolver(const SteadyStencil<double>& stencil, double share, const Tensor& w)
    : stencil_(stencil), shift_(shift_of(stencil, share, w)), multigrid_(stencil, shift_.data()) {}

Tensor EllipticSolver::solve(const Tensor& b) {
  iterations_ = 0;
  Tensor load = without_ring(b);
  const double scale = largest_entry(load);
  if (!std::isfinite(scale)) throw failure("its right-hand side is not finite", 0, NAN);
  if (scale == 0) return load;
  load /= scale;  // CG squares it.
  const Tensor x = iterate(load);
  verify(load, x);
  return x * scale;
}

void EllipticSolver::multiply(const double* x, double* product) {
  std::fill_n(product, shift_.size(), 0);
  stencil_.grid().for_unknowns(
      [&](int64_t p) { product[p] = stencil_.diffusion(x, p) + shift_[p] * x[p]; });
}

void EllipticSolver::precondition(const double* b, double* x) {
  if (factor_) {
    factor_->apply(b, x);
  } else {
    multigrid_.apply(b, x);
  }
}

Tensor EllipticSolver::iterate(const Tensor& b) {
  Tensor x = at::empty_like(b);
  const auto size = static_cast<PetscInt>(b.numel());
  const PetscLock lock;

  Owned<Mat, MatDestroy> matrix;
  check(MatCreateShell(PETSC_COMM_SELF, size, size, size, size, this, matrix.put()));
  const auto product = call<MatShellGetContext, &EllipticSolver::multiply, Mat>;
  check(
      MatShellSetOperation(matrix.get(), MATOP_MULT, reinterpret_cast<PetscErrorCodeFn*>(product)));

  Owned<KSP, KSPDestroy> cg;
  PC cycle = nullptr;
  check(KSPCreate(PETSC_COMM_SELF, cg.put()));
  check(KSPSetOperators(cg.get(), matrix.get(), matrix.get()));
  check(KSPSetType(cg.get(), KSPCG));
  check(KSPSetNormType(cg.get(), KSP_NORM_NATURAL));
  check(KSPSetTolerances(cg.get(), tolerance, 0, PETSC_DEFAULT, iteration_limit));
  check(KSPGetPC(cg.get(), &cycle));
  check(PCSetType(cycle, PCSHELL));
  check(PCShellSetContext(cycle, this));
  check(PCShellSetApply(cycle, call<PCShellGetContext, &EllipticSolver::precondition, PC>));
  check(KSPSetOptionsPrefix(cg.get(), "steady_"));
  check(KSPSetFromOptions(cg.get()));

  const auto load = vector_over(frame_entries(b));
  const auto solution = vector_over(frame_entries(x));
  check(KSPSolve(cg.get(), load.get(), solution.get()));

  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscInt steps = 0;
  PetscReal residual = NAN;
  check(KSPGetConvergedReason(cg.get(), &reason));
  check(KSPGetIterationNumber(cg.get(), &steps));
  check(KSPGetResidualNorm(cg.get(), &residual));
  iterations_ += steps;
  if (reason <= 0 && steps >= iteration_limit && !factor_) {
    factor_.emplace(stencil_, shift_.data());
    return iterate(b);
  }
  if (reason <= 0) {
    throw failure(std::format("CG ended with {}", KSPConvergedReasons[reason]), steps, residual);
  }
  return x;
}

/// CG updates its residual by a recurrence, which can vanish while the true one does not.
void EllipticSolver::verify(const Tensor& b, const Tensor& x) {
  const Tensor work = at::empty_like(b);
  multiply(x.const_data_ptr<double>(), work.data_ptr<double>());
  const Tensor residual = b - work;
  precondition(residual.const_data_ptr<double>(), work.data_ptr<double>());
  if (const double error = largest_entry(work) / largest_entry(x); !(error <= error_limit)) {
    throw failure(std::format("CG left a relative error of about {:.1e}", error), iterations_, NAN);
  }
}

}  // namespace residua
