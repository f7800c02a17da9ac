#pragma once

#include <array>
#include <vector>

#include "solvers/petsc/partition.hpp"

namespace residua {

/// A square matrix of a fixed pattern in one process, whose values change in place, with PETSc's LU
/// factors of it. It serves one thread, needs a live Runtime, and takes the PetscLock as needed.
class SparseMatrix {
 public:
  /// In which the unknowns are eliminated.
  enum class Order { natural, dissection };

  /// The pattern has the diagonal and these entries, which may repeat, but for any in column -1.
  SparseMatrix(int64_t size, const std::vector<PetscInt>& rows,
               const std::vector<PetscInt>& columns, Order order);

  Values values() { return values_; }
  PetscInt slot_of(PetscInt row, PetscInt column) const;
  double& diagonal(PetscInt row) { return values_[diagonals_[row]]; }
  /// The largest magnitude in each row.
  std::vector<double> row_sizes() const;

  /// y = A x, and y = b - A x.
  void multiply(ConstValues x, Values y) const;
  void subtract_product(ConstValues b, ConstValues x, Values y) const;

  /// With pivots only if it needs them, and anew only if the values have changed. Returns false if
  /// the matrix is singular to rounding.
  bool factor();
  /// Within the matrix's own pattern. Returns false at a pivot of zero.
  bool factor_incompletely();

  /// By the last factors.
  void solve(ConstValues b, Values x);
  /// The share of a solution that the last complete factors may get wrong.
  double solve_error() const { return solve_error_; }

 private:
  enum Kind { incomplete, complete, pivoted };

  bool factor_as(Kind kind);
  void prepare(Kind kind);
  /// The share of a smooth right-hand side that a solve leaves.
  double probe();

  Order order_;
  std::vector<PetscInt> starts_;
  std::vector<PetscInt> columns_;
  std::vector<PetscInt> diagonals_;
  std::vector<double> values_;
  std::vector<double> factored_;  // The values of the last complete factors.
  Kind complete_kind_ = complete;
  Kind last_kind_ = complete;
  double solve_error_ = 0;
  Matrix matrix_;
  std::array<Matrix, 3> factors_;
  MatFactorInfo options_{};
  Vector load_;
  Vector solution_;
};

}  // namespace residua
