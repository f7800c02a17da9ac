#pragma once

#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/bytes.hpp"

namespace residua {

/// Whether bytes begin as a .npy file does.
bool is_npy(std::string_view bytes);

/// An array in NumPy's .npy format, versions 1 to 3: floats or integers, in either byte order, and
/// in C or Fortran order. It is read in parts, so it may be larger than memory.
class NpyArray {
 public:
  /// `bytes` are the file at `path`, or the member of it that `place` names. Throws InputError.
  NpyArray(SharedBytes bytes, const Path& path, const std::string& place = "");

  const std::vector<int64_t>& shape() const { return shape_; }
  at::ScalarType type() const { return type_; }

  /// In the stored type.
  Tensor read() const { return decode(raw_); }
  /// The entry at `index` along one axis, without that axis.
  Tensor read_slice(int64_t axis, int64_t index) const { return decode(raw_.select(axis, index)); }

 private:
  Tensor decode(const Tensor& raw) const;

  SharedBytes bytes_;
  std::vector<int64_t> shape_;
  at::ScalarType type_ = at::kDouble;
  bool is_big_endian_ = false;
  Tensor raw_;  // A view of `bytes_`, which need not be aligned. Shape: [shape, bytes of a number].
};

}  // namespace residua
