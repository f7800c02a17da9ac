#include "solvers/tangent/steady/sparse_factor.hpp"

#include <petscmat.h>

#include "solvers/petsc/handles.hpp"
#include "solvers/petsc/lock.hpp"

namespace residua {
namespace {

/// The ring's rows are those of the identity.
Owned<Mat, MatDestroy> assembled(const SteadyStencil<double>& stencil, const double* shift) {
  const auto rows = static_cast<PetscInt>(stencil.grid().framed(0));
  const auto stride = static_cast<PetscInt>(stencil.grid().framed(1));
  const auto is_unknown = [&](PetscInt p) {
    return p > stride && p < (rows - 1) * stride && p % stride != 0 && p % stride != stride - 1;
  };
  Owned<Mat, MatDestroy> matrix;
  check(MatCreateSeqAIJ(PETSC_COMM_SELF, rows * stride, rows * stride, 5, nullptr, matrix.put()));
  for (PetscInt p = 0; p < rows * stride; ++p) {
    const double diagonal = is_unknown(p) ? stencil.diagonal(p) + shift[p] : 1;
    check(MatSetValue(matrix.get(), p, p, diagonal, INSERT_VALUES));
    for (const int axis : {0, 1}) {
      const PetscInt q = p + (axis == 0 ? stride : 1);
      if (!is_unknown(p) || !is_unknown(q)) continue;
      check(MatSetValue(matrix.get(), p, q, -stencil.conductance(axis, p), INSERT_VALUES));
      check(MatSetValue(matrix.get(), q, p, -stencil.conductance(axis, p), INSERT_VALUES));
    }
  }
  check(MatAssemblyBegin(matrix.get(), MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix.get(), MAT_FINAL_ASSEMBLY));
  check(MatSetOption(matrix.get(), MAT_SPD, PETSC_TRUE));
  return matrix;
}

}  // namespace

struct SparseFactor::Objects {
  Owned<Mat, MatDestroy> factor;
  Owned<Vec, VecDestroy> b;
  Owned<Vec, VecDestroy> x;
};

SparseFactor::SparseFactor(const SteadyStencil<double>& stencil, const double* shift) {
  const PetscLock lock;
  auto made = std::make_unique<Objects>();
  const auto matrix = assembled(stencil, shift);
  Owned<IS, ISDestroy> rows;
  Owned<IS, ISDestroy> columns;
  MatFactorInfo info;
  check(MatFactorInfoInitialize(&info));
  info.fill = 10;
  check(MatGetOrdering(matrix.get(), MATORDERINGND, rows.put(), columns.put()));
  check(MatGetFactor(matrix.get(), MATSOLVERPETSC, MAT_FACTOR_CHOLESKY, made->factor.put()));
  check(MatCholeskyFactorSymbolic(made->factor.get(), matrix.get(), rows.get(), &info));
  check(MatCholeskyFactorNumeric(made->factor.get(), matrix.get(), &info));
  check(MatCreateVecs(matrix.get(), made->x.put(), made->b.put()));
  objects_ = std::move(made);
}

SparseFactor::~SparseFactor() {
  const PetscLock lock;
  objects_.reset();
}

void SparseFactor::apply(const double* b, double* x) {
  const PetscLock lock;
  check(VecPlaceArray(objects_->b.get(), b));
  check(VecPlaceArray(objects_->x.get(), x));
  check(MatSolve(objects_->factor.get(), objects_->b.get(), objects_->x.get()));
  check(VecResetArray(objects_->b.get()));
  check(VecResetArray(objects_->x.get()));
}

}  // namespace residua
