#include "solvers/discretization/fourier/mode_matrix.hpp"

namespace residua {

ModeMatrix ModeMatrix::identity(int size, double scale) {
  ModeMatrix matrix(size, size);
  for (int i = 0; i < size; ++i) matrix.add(i, i, at::scalar_tensor(scale, at::kDouble));
  return matrix;
}

void ModeMatrix::add(int row, int column, const Tensor& term) {
  if (!term.defined()) return;
  Tensor& entry = entries_[row * columns_ + column];
  entry = entry.defined() ? entry + term : term;
}

ModeMatrix ModeMatrix::block(int first_row, int rows, int first_column, int columns) const {
  ModeMatrix part(rows, columns);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) part.add(i, j, (*this)(first_row + i, first_column + j));
  }
  return part;
}

ModeMatrix ModeMatrix::placed(int first_row, int rows, int first_column, int columns) const {
  ModeMatrix whole(rows, columns);
  for (int i = 0; i < rows_; ++i) {
    for (int j = 0; j < columns_; ++j) whole.add(first_row + i, first_column + j, (*this)(i, j));
  }
  return whole;
}

ModeMatrix ModeMatrix::mapped(const std::function<Tensor(const Tensor&)>& change) const {
  ModeMatrix changed = *this;
  for (Tensor& entry : changed.entries_) {
    if (entry.defined()) entry = change(entry);
  }
  return changed;
}

Tensor ModeMatrix::dense(const Band& band) const {
  std::vector<int64_t> shape = mode_shape(band);
  shape.insert(shape.begin(), 1);
  const Tensor zero = at::zeros(shape, at::kComplexDouble);
  std::vector<Tensor> all;
  all.reserve(entries_.size());
  for (const Tensor& entry : entries_) all.push_back(entry.defined() ? entry + zero : zero);
  return at::stack(at::broadcast_tensors(all), -1).unflatten(-1, {rows_, columns_});
}

ModeMatrix operator+(ModeMatrix a, const ModeMatrix& b) {
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < a.columns(); ++j) a.add(i, j, b(i, j));
  }
  return a;
}

ModeMatrix operator*(const ModeMatrix& a, const ModeMatrix& b) {
  ModeMatrix product(a.rows(), b.columns());
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < b.columns(); ++j) {
      for (int k = 0; k < a.columns(); ++k) {
        if (a(i, k).defined() && b(k, j).defined()) product.add(i, j, a(i, k) * b(k, j));
      }
    }
  }
  return product;
}

ModeMatrix operator*(double scale, const ModeMatrix& a) {
  return a.mapped([=](const Tensor& entry) { return entry * scale; });
}

ModeMatrix pseudo_inverse(const ModeMatrix& a, const Band& band) {
  const auto reciprocal = [](const Tensor& x) { return x.reciprocal().masked_fill_(x == 0, 0); };
  if (a.rows() <= 1) return a.mapped(reciprocal);
  // Rows and columns are scaled to one first, since their units and orders differ.
  Tensor scaled = a.dense(band);
  const Tensor by_row = reciprocal(scaled.abs().amax(-1, /*keepdim=*/true));
  scaled = scaled * by_row;
  const Tensor by_column = reciprocal(scaled.abs().amax(-2, /*keepdim=*/true));
  scaled = scaled * by_column;
  const Tensor entries = at::linalg_pinv(scaled.masked_fill(~scaled.isfinite(), 0), 1e-12) *
                         by_column.mT() * by_row.mT();
  ModeMatrix inverse(a.rows(), a.rows());
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < a.rows(); ++j) inverse.add(i, j, entries.select(-2, i).select(-1, j));
  }
  return inverse;
}

ModeOperator::ModeOperator(const ModeMatrix& matrix, const BandTransform& transform)
    : rows_(matrix.rows()) {
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j < matrix.columns(); ++j) {
      const Tensor& entry = matrix(i, j);
      if (!entry.defined()) continue;
      const bool is_one = entry.numel() == 1 && entry.item().equal(1.0);
      entries_.push_back({i, j, is_one ? Tensor() : transform.flat_modes(entry)});
    }
  }
}

Modes ModeOperator::operator()(const Modes& x, Modes sum) const {
  sum.resize(rows_);
  for (const auto& [row, column, factor] : entries_) {
    if (!x[column].defined()) continue;
    Tensor& y = sum[row];
    if (factor.defined()) {
      y = y.defined() ? at::addcmul(y, factor, x[column]) : factor * x[column];
    } else {
      y = y.defined() ? y + x[column] : x[column];
    }
  }
  return sum;
}

}  // namespace residua
