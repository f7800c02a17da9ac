#pragma once

#include <span>
#include <vector>

#include "core/tensor.hpp"
#include "solvers/petsc/handles.hpp"

namespace residua {

using Values = std::span<double>;
using ConstValues = std::span<const double>;

/// The numbers of a contiguous float64 tensor, which must outlive the span.
Values span_of(const Tensor& contiguous);

/// How the rows of a system are spread over a communicator: each rank owns a run of whole blocks.
/// Tensors hold all rows on every rank, unless said otherwise, and PETSc's objects a rank's own.
/// Every call that takes or makes such an object is collective, and needs a PetscLock.
class Partition {
 public:
  /// On MPI_COMM_SELF it needs no Runtime.
  explicit Partition(int64_t blocks, int64_t block_size = 1, MPI_Comm comm = MPI_COMM_SELF);

  MPI_Comm comm() const { return comm_; }
  int64_t size() const { return starts_.back(); }
  /// This rank owns the rows from `first` up to `end`.
  int64_t first() const { return starts_[rank_]; }
  int64_t end() const { return starts_[rank_ + 1]; }

  /// A vector over this rank's rows of a contiguous tensor, which must outlive it.
  Vector vector_over(const Tensor& values) const;
  /// Fills in the other ranks' rows of a tensor, and returns it.
  Tensor share(Tensor values) const;
  /// Shape of `values`: [size], or this rank's rows alone.
  void copy(const Tensor& values, Vec to) const;
  /// Shape: [size].
  Tensor gather(Vec vector) const;
  Tensor multiply(Mat matrix, const Tensor& x) const;

  /// A sparse matrix with these entries, to be filled in that order by MatSetValuesCOO, which adds
  /// up repeated ones.
  Matrix matrix_with(std::vector<PetscInt> rows, std::vector<PetscInt> columns) const;

 private:
  MPI_Comm comm_;
  int rank_ = 0;
  std::vector<int> starts_;  // By rank, and then the size.
  std::vector<int> counts_;
};

}  // namespace residua
