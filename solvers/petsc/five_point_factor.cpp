#include "solvers/petsc/five_point_factor.hpp"

namespace residua {
namespace {

void finish_assembly(Mat matrix) {
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

}  // namespace

FivePointFactor::FivePointFactor(int64_t nx, int64_t ny, const Conductance& conductance)
    : couplings_(nx * ny), load_(nx * ny), solution_(nx * ny) {
  const PetscLock lock;
  const auto n = static_cast<PetscInt>(nx * ny);
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, load_.data(), load_vector_.put()));
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, solution_.data(), solution_vector_.put()));
  check(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 5, nullptr, matrix_.put()));
  const auto couple = [&](PetscInt p, PetscInt q, double weight) {
    check(MatSetValue(matrix_.get(), p, q, -weight, INSERT_VALUES));
    check(MatSetValue(matrix_.get(), q, p, -weight, INSERT_VALUES));
    couplings_[p] += weight;
    couplings_[q] += weight;
  };
  for (PetscInt p = 0; p < n; ++p) {
    if (p + ny < n) couple(p, p + static_cast<PetscInt>(ny), conductance(0, p));
    if ((p + 1) % ny != 0) couple(p, p + 1, conductance(1, p));
    check(MatSetValue(matrix_.get(), p, p, 1, INSERT_VALUES));
  }
  finish_assembly(matrix_.get());

  Owned<IS, ISDestroy> rows;
  Owned<IS, ISDestroy> columns;
  check(MatGetOrdering(matrix_.get(), MATORDERINGND, rows.put(), columns.put()));
  check(MatFactorInfoInitialize(&options_));
  options_.fill = 12;
  check(MatGetFactor(matrix_.get(), MATSOLVERPETSC, MAT_FACTOR_LU, factors_.put()));
  check(MatLUFactorSymbolic(factors_.get(), matrix_.get(), rows.get(), columns.get(), &options_));
}

bool FivePointFactor::factor(const std::function<double(int64_t p)>& diagonal, double negligible) {
  const PetscLock lock;
  for (PetscInt p = 0; p < std::ssize(load_); ++p) {
    check(MatSetValue(matrix_.get(), p, p, diagonal(p), INSERT_VALUES));
  }
  finish_assembly(matrix_.get());
  check(MatFactorClearError(factors_.get()));
  options_.zeropivot = negligible;
  {
    const PetscUnlock unlock;
    check(MatLUFactorNumeric(factors_.get(), matrix_.get(), &options_));
  }
  MatFactorError error = MAT_FACTOR_NOERROR;
  check(MatFactorGetError(factors_.get(), &error));
  return error == MAT_FACTOR_NOERROR;
}

ConstValues FivePointFactor::solve() {
  check(MatSolve(factors_.get(), load_vector_.get(), solution_vector_.get()));
  return solution_;
}

}  // namespace residua
