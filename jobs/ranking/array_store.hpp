#pragma once

#include <string>
#include <vector>

#include "io/hdf5_reader.hpp"

namespace residua {

/// What holds a library's attributes and arrays: a file, or tensors in memory. Arrays have the
/// names of the file format, "inputs/NAME" and "candidates/NAME", and each call means what it does
/// for an Hdf5Reader.
class ArrayStore {
 public:
  virtual ~ArrayStore() = default;

  /// Empty unless it is a file.
  virtual Path path() const = 0;
  virtual Value attributes() const = 0;
  virtual Value attributes(const std::string& name) const = 0;
  virtual bool has_dataset(const std::string& name) const = 0;
  virtual bool has_group(const std::string& name) const = 0;
  virtual std::vector<std::string> members(const std::string& group) const = 0;
  virtual std::vector<int64_t> shape(const std::string& name) const = 0;
  virtual std::vector<Hdf5Dimension> dimensions(const std::string& name) const = 0;
  /// Both on the CPU.
  virtual Tensor read(const std::string& name) const = 0;
  virtual Tensor read_slices(const std::string& name, int64_t axis, int64_t first,
                             int64_t count) const = 0;

  /// An error at an array.
  InputError error(const std::string& name, std::string cause, std::string remedy) const {
    return InputError({.file = path(),
                       .place = "dataset /" + name,
                       .cause = std::move(cause),
                       .remedy = std::move(remedy)});
  }
};

}  // namespace residua
