#pragma once
// What the discrete systems build their linear solvers from. All need a PetscLock.

#include <functional>

#include "solvers/petsc/partition.hpp"

namespace residua {

/// y = A x, in one process. Other threads may use PETSc while it computes.
using LinearMap = std::function<void(ConstValues x, Values y)>;

/// The map must outlive the matrix or the solver.
Matrix shell_matrix(int64_t size, LinearMap& map);
void use_shell_preconditioner(KSP krylov, LinearMap& map);

/// Sparse LU with pivoting, since a side condition leaves zeros on the diagonal.
void use_direct_solves(KSP krylov);

struct LinearSolution {
  Tensor x;
  KSPConvergedReason reason;
  int64_t iterations;
  /// b - A x. A Krylov method knows its residual only by a recurrence, which can vanish while this
  /// does not.
  Tensor residual;
};

/// Solves A x = b with the solver's own operator.
LinearSolution solve_with(KSP krylov, const Partition& rows, const Tensor& b);

}  // namespace residua
