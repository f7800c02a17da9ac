#include "solvers/petsc/linear_solves.hpp"

namespace residua {
namespace {

/// The callback of a shell, which is a Mat or a PC.
template <auto get_context, class Shell>
PetscErrorCode apply_shell(Shell shell, Vec x, Vec y) {
  return guarded([&] {
    LinearMap* map = nullptr;
    PetscInt size = 0;
    const double* in = nullptr;
    double* out = nullptr;
    check(get_context(shell, static_cast<void*>(&map)));
    check(VecGetLocalSize(x, &size));
    check(VecGetArrayRead(x, &in));
    check(VecGetArrayWrite(y, &out));
    {
      const PetscUnlock unlock;
      (*map)(ConstValues(in, size), Values(out, size));
    }
    check(VecRestoreArrayWrite(y, &out));
    check(VecRestoreArrayRead(x, &in));
  });
}

}  // namespace

Matrix shell_matrix(int64_t size, LinearMap& map) {
  const auto n = static_cast<PetscInt>(size);
  const auto product = apply_shell<MatShellGetContext, Mat>;
  Matrix matrix;
  check(MatCreateShell(PETSC_COMM_SELF, n, n, n, n, &map, matrix.put()));
  check(
      MatShellSetOperation(matrix.get(), MATOP_MULT, reinterpret_cast<PetscErrorCodeFn*>(product)));
  return matrix;
}

void use_shell_preconditioner(KSP krylov, LinearMap& map) {
  PC inverse = nullptr;
  check(KSPGetPC(krylov, &inverse));
  check(PCSetType(inverse, PCSHELL));
  check(PCShellSetContext(inverse, &map));
  check(PCShellSetApply(inverse, apply_shell<PCShellGetContext, PC>));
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

LinearSolution solve_with(KSP krylov, const Partition& rows, const Tensor& b) {
  const Tensor solution = at::zeros_like(b);
  const Tensor residual = at::empty_like(b);
  const Vector load = rows.vector_over(b);
  const Vector x = rows.vector_over(solution);
  Mat matrix = nullptr;
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscInt iterations = 0;
  check(KSPSolve(krylov, load.get(), x.get()));
  check(KSPGetConvergedReason(krylov, &reason));
  check(KSPGetIterationNumber(krylov, &iterations));
  check(KSPGetOperators(krylov, &matrix, nullptr));
  check(MatResidual(matrix, load.get(), x.get(), rows.vector_over(residual).get()));
  return {rows.share(solution), reason, iterations, rows.share(residual)};
}

}  // namespace residua
