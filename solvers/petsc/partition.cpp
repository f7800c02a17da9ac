#include "solvers/petsc/partition.hpp"

#include <algorithm>

namespace residua {

Values span_of(const Tensor& contiguous) {
  if (!contiguous.is_contiguous()) throw std::invalid_argument("the entries must be contiguous");
  return {contiguous.data_ptr<double>(), static_cast<std::size_t>(contiguous.numel())};
}

Partition::Partition(int64_t blocks, int64_t block_size, MPI_Comm comm) : comm_(comm), starts_{0} {
  int ranks = 1;
  if (comm != MPI_COMM_SELF) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &ranks);
  }
  for (int rank = 0; rank < ranks; ++rank) {
    starts_.push_back(static_cast<int>(blocks * (rank + 1) / ranks * block_size));
    counts_.push_back(starts_[rank + 1] - starts_[rank]);
  }
}

Vector Partition::vector_over(const Tensor& values) const {
  Vector vector;
  const double* own = span_of(values).data() + first();
  check(counts_.size() == 1
            ? VecCreateSeqWithArray(comm_, 1, counts_[0], own, vector.put())
            : VecCreateMPIWithArray(comm_, 1, counts_[rank_], starts_.back(), own, vector.put()));
  return vector;
}

Tensor Partition::share(Tensor values) const {
  if (counts_.size() > 1) {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values.data_ptr(), counts_.data(),
                   starts_.data(), MPI_DOUBLE, comm_);
  }
  return values;
}

void Partition::copy(const Tensor& values, Vec to) const {
  const Tensor packed = values.contiguous();
  const double* own = packed.const_data_ptr<double>() + (packed.numel() == size() ? first() : 0);
  double* entries = nullptr;
  check(VecGetArrayWrite(to, &entries));
  std::copy_n(own, counts_[rank_], entries);
  check(VecRestoreArrayWrite(to, &entries));
}

Tensor Partition::gather(Vec vector) const {
  const Tensor whole = at::empty({size()}, at::kDouble);
  const double* entries = nullptr;
  check(VecGetArrayRead(vector, &entries));
  std::copy_n(entries, counts_[rank_], whole.data_ptr<double>() + first());
  check(VecRestoreArrayRead(vector, &entries));
  return share(whole);
}

Tensor Partition::multiply(Mat matrix, const Tensor& x) const {
  const Tensor product = at::empty_like(x);
  check(MatMult(matrix, vector_over(x).get(), vector_over(product).get()));
  return share(product);
}

Matrix Partition::matrix_with(std::vector<PetscInt> rows, std::vector<PetscInt> columns) const {
  Matrix matrix;
  check(MatCreate(comm_, matrix.put()));
  check(MatSetSizes(matrix.get(), counts_[rank_], counts_[rank_], starts_.back(), starts_.back()));
  check(MatSetType(matrix.get(), MATAIJ));
  check(MatSetPreallocationCOO(matrix.get(), std::ssize(rows), rows.data(), columns.data()));
  return matrix;
}

}  // namespace residua
