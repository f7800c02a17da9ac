#include "solvers/petsc/sparse_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace residua {

SparseMatrix::SparseMatrix(int64_t size, const std::vector<PetscInt>& rows,
                           const std::vector<PetscInt>& columns, Order order)
    : order_(order), starts_{0} {
  std::vector<PetscInt> ends(size + 1, 1);
  for (const PetscInt row : rows) ++ends[row];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
  std::vector<PetscInt> listed(ends.back());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    listed[ends[rows[k]]++] = columns[k] < 0 ? rows[k] : columns[k];
  }
  for (PetscInt row = 0, first = 0; row < size; first = ends[row++] + 1) {
    listed[ends[row]] = row;
    const std::span<PetscInt> own(&listed[first], ends[row] + 1 - first);
    std::ranges::sort(own);
    std::ranges::unique_copy(own, std::back_inserter(columns_));
    starts_.push_back(static_cast<PetscInt>(columns_.size()));
    diagonals_.push_back(slot_of(row, row));
  }
  values_.resize(columns_.size());

  const PetscLock lock;
  const auto n = static_cast<PetscInt>(size);
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, n, n, starts_.data(), columns_.data(),
                                  values_.data(), matrix_.put()));
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, nullptr, load_.put()));
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, nullptr, solution_.put()));
  check(MatFactorInfoInitialize(&options_));
  options_.dtcol = -1;  // UMFPACK's own threshold for pivots.
}

PetscInt SparseMatrix::slot_of(PetscInt row, PetscInt column) const {
  PetscInt slot = starts_[row];
  while (columns_[slot] != column) ++slot;
  return slot;
}

std::vector<double> SparseMatrix::row_sizes() const {
  std::vector<double> sizes(diagonals_.size());
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    double largest = 0;
    for (PetscInt k = starts_[row]; k < starts_[row + 1]; ++k) {
      largest = std::max(largest, std::abs(values_[k]));
    }
    sizes[row] = largest;
  }
  return sizes;
}

void SparseMatrix::multiply(ConstValues x, Values y) const {
  for (std::size_t row = 0; row < y.size(); ++row) {
    double sum = 0;
    for (PetscInt k = starts_[row]; k < starts_[row + 1]; ++k) sum += values_[k] * x[columns_[k]];
    y[row] = sum;
  }
}

void SparseMatrix::subtract_product(ConstValues b, ConstValues x, Values y) const {
  multiply(x, y);
#pragma omp simd
  for (std::size_t row = 0; row < y.size(); ++row) y[row] = b[row] - y[row];
}

void SparseMatrix::prepare(Kind kind) {
  Owned<IS, ISDestroy> rows;
  Owned<IS, ISDestroy> columns;
  Mat matrix = matrix_.get();
  Matrix& factors = factors_.at(kind);
  const bool dissects = kind == complete && order_ == Order::dissection;
  options_.fill = dissects ? 12 : 1;
  if (kind != pivoted) {
    check(MatGetOrdering(matrix, dissects ? MATORDERINGND : MATORDERINGNATURAL, rows.put(),
                         columns.put()));
  }
  check(MatGetFactor(matrix, kind == pivoted ? MATSOLVERUMFPACK : MATSOLVERPETSC,
                     kind == incomplete ? MAT_FACTOR_ILU : MAT_FACTOR_LU, factors.put()));
  const auto analyse = kind == incomplete ? MatILUFactorSymbolic : MatLUFactorSymbolic;
  check(analyse(factors.get(), matrix, rows.get(), columns.get(), &options_));
}

bool SparseMatrix::factor_as(Kind kind) {
  const PetscLock lock;
  // UMFPACK's analysis reads the values, and earlier ones must change no bit.
  if (kind == pivoted || !factors_.at(kind).get()) prepare(kind);
  Mat factors = factors_.at(kind).get();
  last_kind_ = kind;
  check(MatFactorClearError(factors));
  {
    const PetscUnlock unlock;
    check(MatLUFactorNumeric(factors, matrix_.get(), &options_));
  }
  MatFactorError error = MAT_FACTOR_NOERROR;
  check(MatFactorGetError(factors, &error));
  return error == MAT_FACTOR_NOERROR;
}

double SparseMatrix::probe() {
  // It has no symmetry, and so is orthogonal to no null vector.
  const std::vector<double> sizes = row_sizes();
  const std::size_t n = sizes.size();
  std::vector<double> b(n);
  std::vector<double> x(n);
  std::vector<double> left(n);
  for (std::size_t i = 0; i < n; ++i) b[i] = sizes[i] * (1 + static_cast<double>(i) / n);
  solve(b, x);
  subtract_product(b, x, left);
  double sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += std::abs(left[i] / b[i]);
  return sum / static_cast<double>(n);
}

bool SparseMatrix::factor() {
  if (values_ != factored_) {
    factored_.clear();
    if (!std::isfinite(std::reduce(values_.begin(), values_.end()))) return false;
    double left = factor_as(complete) ? probe() : NAN;
    if (!(left < 1e-5)) left = factor_as(pivoted) ? probe() : NAN;
    if (!(left < 1e-2)) return false;
    factored_ = values_;
    complete_kind_ = last_kind_;
    solve_error_ = std::clamp(100 * left, 1e-12, 0.5);
  }
  last_kind_ = complete_kind_;
  return true;
}

bool SparseMatrix::factor_incompletely() { return factor_as(incomplete); }

void SparseMatrix::solve(ConstValues b, Values x) {
  check(VecPlaceArray(load_.get(), b.data()));
  check(VecPlaceArray(solution_.get(), x.data()));
  check(MatSolve(factors_.at(last_kind_).get(), load_.get(), solution_.get()));
  check(VecResetArray(solution_.get()));
  check(VecResetArray(load_.get()));
}

}  // namespace residua
