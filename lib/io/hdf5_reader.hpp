#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/state.hpp"
#include "core/tensor.hpp"
#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// What a file says of one axis of a dataset. Either text may be empty.
struct Hdf5Dimension {
  std::string label{};
  /// The dataset attached as its scale, by which netCDF names an axis and gives its coordinates.
  std::string scale{};
};

/// Whether a file bears HDF5's signature, whole or not.
bool is_hdf5(const Path& path);

/// An HDF5 file open for reading, without file locks. Names are paths such as "inputs/initial".
/// Whatever is wrong with the file is an InputError that names the place.
///
/// MATLAB stores arrays with their axes reversed. Those of a version 7.3 file are seen as MATLAB
/// shows them, but for a column, which is a vector, and a 1 x 1 array, which is a scalar.
class Hdf5Reader {
 public:
  /// A result of residua is checked against its stored hash.
  explicit Hdf5Reader(Path path);
  Hdf5Reader(Hdf5Reader&&) noexcept;
  ~Hdf5Reader();

  const Path& path() const { return path_; }

  /// Whether a dataset was written by MATLAB's `save`, or as that does.
  bool is_from_matlab(const std::string& name) const;
  /// Whether a dataset holds real numbers, and not text or objects stored as numbers.
  bool holds_numbers(const std::string& name) const;

  bool has_dataset(const std::string& name) const;
  bool has_group(const std::string& name) const;
  /// The members of a group ("" is the root), in bytewise order.
  std::vector<std::string> members(const std::string& group) const;

  std::vector<int64_t> shape(const std::string& name) const;
  /// A dataset of any numeric type, converted to `type`: float32, float64 or int64.
  Tensor read(const std::string& name, at::ScalarType type = at::kDouble) const;
  /// Only `count` entries along the first axis, from `first`.
  Tensor read_rows(const std::string& name, int64_t first, int64_t count,
                   at::ScalarType type = at::kDouble) const;
  /// The entry at `index` along one axis, without that axis, in float64. Made for reading one index
  /// after another: the chunks that they share are decompressed once, up to 64 MiB of them.
  Tensor read_slice(const std::string& name, int64_t axis, int64_t index) const;
  /// The same for `count` entries from `first`, with that axis, and in float32 if so stored.
  Tensor read_slices(const std::string& name, int64_t axis, int64_t first, int64_t count) const;
  std::vector<std::string> read_texts(const std::string& name) const;
  /// Every dataset under a group, each in its stored type.
  State read_state(const std::string& group) const;

  /// The root's attributes that hold numbers or texts, as a table fit for `Settings`. An attribute
  /// with several entries is a flat list.
  Value attributes() const;
  /// The same for a dataset or a group.
  Value attributes(const std::string& name) const;

  /// One for each axis of a dataset.
  std::vector<Hdf5Dimension> dimensions(const std::string& name) const;

  /// An error at a dataset of this file.
  InputError error(const std::string& name, std::string cause, std::string remedy) const;

 private:
  struct Handle;
  Path path_;
  std::unique_ptr<Handle> handle_;
};

}  // namespace residua
