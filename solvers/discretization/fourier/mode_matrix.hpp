#pragma once
// Linear operators with constant coefficients on several periodic fields: a small matrix for each
// case and mode.

#include <functional>
#include <vector>

#include "solvers/discretization/fourier/band_transform.hpp"

namespace residua {

/// For algebra. Entries are float64 or complex128, on the CPU, and broadcast to [batch, modes]. An
/// undefined entry is zero, and costs nothing.
class ModeMatrix {
 public:
  ModeMatrix() = default;
  ModeMatrix(int rows, int columns) : rows_(rows), columns_(columns), entries_(rows * columns) {}
  static ModeMatrix identity(int size, double scale = 1);

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  const Tensor& operator()(int row, int column) const { return entries_[row * columns_ + column]; }
  /// Adds to an entry. Either may be undefined.
  void add(int row, int column, const Tensor& term);

  ModeMatrix block(int first_row, int rows, int first_column, int columns) const;
  /// This block, within a larger matrix of zeros.
  ModeMatrix placed(int first_row, int rows, int first_column, int columns) const;
  /// With a function of each entry that is defined.
  ModeMatrix mapped(const std::function<Tensor(const Tensor&)>& change) const;
  /// Shape: [batch or 1, modes, rows, columns], complex.
  Tensor dense(const Band& band) const;

 private:
  int rows_ = 0;
  int columns_ = 0;
  std::vector<Tensor> entries_;
};

ModeMatrix operator+(ModeMatrix a, const ModeMatrix& b);
ModeMatrix operator*(const ModeMatrix& a, const ModeMatrix& b);
ModeMatrix operator*(double scale, const ModeMatrix& a);

/// The inverse of a square matrix, and a pseudo-inverse at the modes where it is singular.
ModeMatrix pseudo_inverse(const ModeMatrix& a, const Band& band);

/// Several fields, as flat modes of one BandTransform. An undefined one is zero.
using Modes = std::vector<Tensor>;

/// A ModeMatrix laid out for a transform's cases, on its device.
class ModeOperator {
 public:
  ModeOperator() = default;
  ModeOperator(const ModeMatrix& matrix, const BandTransform& transform);

  bool is_zero() const { return entries_.empty(); }
  /// sum + A x. It changes neither, and may share memory with both.
  Modes operator()(const Modes& x, Modes sum = {}) const;

 private:
  struct Entry {
    int row;
    int column;
    Tensor factor;  ///< Undefined for one.
  };

  int rows_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace residua
