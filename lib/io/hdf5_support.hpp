#pragma once
// What the code that calls HDF5 shares. Only lib/io includes it, which keeps HighFive out of the
// rest of the build.

#include <highfive/highfive.hpp>

#include <cerrno>

#include "core/tensor.hpp"
#include "io/disk.hpp"

namespace residua {

/// File access without locks, which shared file systems often lack, and without HDF5's own
/// printing of errors, which reach the user as exceptions instead.
inline HighFive::FileAccessProps hdf5_access() {
  struct NoLocking {
    void apply(hid_t list) const { H5Pset_file_locking(list, false, true); }
  };
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  HighFive::FileAccessProps access;
  access.add(NoLocking{});
  return access;
}

inline HighFive::DataType hdf5_type(at::ScalarType type) {
  if (type == at::kFloat) return HighFive::create_datatype<float>();
  if (type == at::kDouble) return HighFive::create_datatype<double>();
  if (type == at::kLong) return HighFive::create_datatype<int64_t>();
  throw std::invalid_argument(std::string("no HDF5 type is set for ") + c10::toString(type));
}

/// `count` entries along a dataset's first axis, from `first`.
inline HighFive::Selection hdf5_rows(const HighFive::DataSet& dataset, int64_t first,
                                     int64_t count) {
  std::vector<std::size_t> extents = dataset.getDimensions();
  std::vector<std::size_t> offsets(extents.size(), 0);
  offsets.at(0) = first;
  extents.at(0) = count;
  return dataset.select(offsets, extents);
}

/// Does `write`, and throws a std::system_error in place of HDF5's failure if the disk is full.
template <class Write>
auto writing(const Path& path, Write write) {
  errno = 0;
  try {
    return write();
  } catch (const HighFive::Exception&) {
    if (is_out_of_space({errno, std::generic_category()})) throw write_failure(path);
    throw;
  }
}

}  // namespace residua
