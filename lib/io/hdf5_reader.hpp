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

/// An HDF5 file open for reading, without file locks. Names are paths such as "inputs/initial".
/// Whatever is wrong with the file is an InputError that names the place.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(Path path);
  Hdf5Reader(Hdf5Reader&&) noexcept;
  ~Hdf5Reader();

  const Path& path() const { return path_; }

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
  std::vector<std::string> read_texts(const std::string& name) const;
  /// Every dataset under a group, each in its stored type.
  State read_state(const std::string& group) const;

  /// The root's attributes that are one number or one text, as a table fit for `Settings`.
  Value attributes() const;

  /// An error at a dataset of this file.
  InputError error(const std::string& name, std::string cause, std::string remedy) const;

 private:
  struct Handle;
  Path path_;
  std::unique_ptr<Handle> handle_;
};

}  // namespace residua
