#pragma once

#include <vector>

#include "core/tensor.hpp"
#include "io/bytes.hpp"

namespace residua {

/// How an array's numbers follow one another in a file.
struct Packing {
  at::ScalarType type = at::kDouble;
  std::vector<int64_t> shape{};  ///< Without an extent of 0.
  bool is_big_endian = false;
  bool is_column_major = false;
};

/// An array whose numbers lie side by side in a file. It is read in parts, so it may be larger than
/// memory.
class PackedArray {
 public:
  /// `bytes` of the file at `path` begin with the numbers. Throws InputError if they are too few.
  PackedArray(SharedBytes bytes, Packing packing, const Path& path);

  const std::vector<int64_t>& shape() const { return packing_.shape; }
  std::size_t byte_count() const { return raw_.nbytes(); }

  /// In the stored type.
  Tensor read() const { return decode(raw_); }
  /// The entry at `index` along one axis, without that axis.
  Tensor read_slice(int64_t axis, int64_t index) const { return decode(raw_.select(axis, index)); }

 private:
  Tensor decode(const Tensor& raw) const;

  SharedBytes bytes_;
  Packing packing_;
  Tensor raw_;  // A view of `bytes_`, which need not be aligned. Shape: [shape, bytes of a number].
};

}  // namespace residua
