#include "solvers/reference/differences/newton.hpp"

#include <cmath>

namespace residua::differences {
namespace {

/// Convergence is quadratic, so a step this small, relative to w, leaves only rounding error.
constexpr double last_step = 1e-7;
constexpr int max_iterations = 40;
/// A linear solve that leaves this share of its right-hand side has a singular matrix.
constexpr double singular_remainder = 1e-2;

}  // namespace

void use_direct_solves(SNES newton) {
  KSP krylov = nullptr;
  check(SNESGetKSP(newton, &krylov));
  use_direct_solves(krylov);
}

void use_direct_solves(KSP krylov) {
  PC inverse = nullptr;
  check(KSPSetType(krylov, KSPPREONLY));
  check(KSPGetPC(krylov, &inverse));
  check(PCSetType(inverse, PCLU));
  int ranks = 1;
  MPI_Comm_size(PetscObjectComm(reinterpret_cast<PetscObject>(krylov)), &ranks);
  if (ranks == 1 && PetscDefined(HAVE_SUITESPARSE)) {
    check(PCFactorSetMatSolverType(inverse, MATSOLVERUMFPACK));
  } else if (PetscDefined(HAVE_MUMPS)) {
    check(PCFactorSetMatSolverType(inverse, MATSOLVERMUMPS));
  }
}

double norm_of(Vec vector) {
  double length = 0;
  check(VecNorm(vector, NORM_2, &length));
  return length;
}

Newton::Newton(DiscreteEquations& equations, double t)
    : equations_(equations), t_(t), jacobian_(equations.make_matrix()) {
  check(SNESCreate(equations.mesh().comm(), newton_.put()));
  SNES newton = newton_.get();
  check(SNESSetFunction(newton, equations.mesh().make_vector().get(), residual, this));
  check(SNESSetJacobian(newton, jacobian_.get(), jacobian_.get(), jacobian, this));
  // Rows differ in scale by powers of the spacing, so the residual's norm is no test.
  check(SNESSetTolerances(newton, PETSC_CURRENT, 0, last_step, max_iterations, PETSC_UNLIMITED));
  check(SNESSetDivergenceTolerance(newton, PETSC_UNLIMITED));
  use_direct_solves(newton);
  check(SNESSetFromOptions(newton));
}

std::optional<Vector> Newton::solve_from(Vec guess) {
  // Deuflhard's damping does not depend on the rows' scales. Backtracking can step back from where
  // F is undefined.
  const std::vector<SNESLineSearchType> searches =
      equations_.is_linear() ? std::vector{SNESLINESEARCHNONE}
                             : std::vector{SNESLINESEARCHNLEQERR, SNESLINESEARCHBT};
  for (const SNESLineSearchType type : searches) {
    SNESLineSearch search = nullptr;
    check(SNESGetLineSearch(newton_.get(), &search));
    check(SNESLineSearchSetType(search, type));
    Vector w = equations_.mesh().make_vector();
    check(VecCopy(guess, w.get()));
    const PetscErrorCode code = SNESSolve(newton_.get(), nullptr, w.get());
    guard_.rethrow();
    check(code);
    SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
    check(SNESGetConvergedReason(newton_.get(), &reason));
    if (reason > 0 && std::isfinite(norm_of(w.get()))) return w;
  }
  return std::nullopt;
}

double Newton::sensitivity(Vec w) {
  // r has no symmetry and solves no simple equation, so that it is orthogonal to no null vector.
  const Mesh& mesh = equations_.mesh();
  const Tensor like = mesh.gather(w);
  const auto ramp = [&](int dim) { return at::linspace(0, 1, like.size(dim), at::kDouble); };
  const Tensor wave =
      1 / (0.6 + ramp(0).view({-1, 1, 1}) + 0.7 * ramp(1).view({-1, 1}) + 0.4 * ramp(2));
  const Vector r = mesh.distribute(wave / wave.norm());

  KSP krylov = nullptr;
  const Vector d = mesh.make_vector();
  const Vector remainder = mesh.make_vector();
  linearise(w);
  check(SNESGetKSP(newton_.get(), &krylov));
  check(KSPSetOperators(krylov, jacobian_.get(), jacobian_.get()));
  check(KSPSolve(krylov, r.get(), d.get()));
  check(MatResidual(jacobian_.get(), r.get(), d.get(), remainder.get()));
  return norm_of(remainder.get()) < singular_remainder ? norm_of(d.get()) : INFINITY;
}

std::optional<Vector> Newton::step_from(Vec w) {
  if (!std::isfinite(sensitivity(w))) return std::nullopt;  // This leaves the factors of F'(w).
  KSP krylov = nullptr;
  const Vector f = equations_.mesh().make_vector();
  Vector d = equations_.mesh().make_vector();
  equations_.residual(t_, w, nullptr, f.get());
  check(VecScale(f.get(), -1));
  check(SNESGetKSP(newton_.get(), &krylov));
  check(KSPSolve(krylov, f.get(), d.get()));
  return d;
}

bool Newton::is_defined_at(Vec w) {
  const Vector f = equations_.mesh().make_vector();
  equations_.residual(t_, w, nullptr, f.get());
  return std::isfinite(norm_of(f.get()));
}

PetscErrorCode Newton::residual(SNES /*newton*/, Vec w, Vec f, void* context) {
  auto& self = *static_cast<Newton*>(context);
  return self.guard_.run([&] { self.equations_.residual(self.t_, w, nullptr, f); });
}

PetscErrorCode Newton::jacobian(SNES /*newton*/, Vec w, Mat /*operator*/, Mat /*matrix*/,
                                void* context) {
  auto& self = *static_cast<Newton*>(context);
  return self.guard_.run([&] { self.linearise(w); });
}

void Newton::linearise(Vec w) {
  // A matrix that is left alone keeps its factors.
  if (std::exchange(has_jacobian_, true) && equations_.is_linear()) return;
  equations_.jacobian(t_, w, nullptr, 0, jacobian_.get());
}

}  // namespace residua::differences
