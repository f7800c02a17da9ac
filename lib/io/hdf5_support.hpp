#pragma once
// What the code that calls HDF5 shares. Only lib/io and lib/study include it, which keeps HighFive
// out of the rest of the build.

#include <H5FDlog.h>
#include <highfive/highfive.hpp>

#include <cerrno>

#include "core/tensor.hpp"
#include "io/array_blocks.hpp"
#include "io/disk.hpp"

namespace residua {

/// File access without locks, which shared file systems often lack, and without HDF5's own
/// printing of errors, which reach the user as exceptions instead.
inline HighFive::FileAccessProps hdf5_access() {
  struct NoLocking {
    void apply(hid_t list) const {
      // HDF5 refuses to share a file with an h5py in this process, which locks. Another driver
      // opens it apart, and this one is the usual driver as long as it logs nothing.
      H5Pset_fapl_log(list, nullptr, 0, 0);
      H5Pset_file_locking(list, false, true);
    }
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
  if (type == at::kChar) return HighFive::create_datatype<int8_t>();
  throw std::invalid_argument(std::string("no HDF5 type is set for ") + c10::toString(type));
}

/// The one of those types in which a dataset of numbers is stored.
inline at::ScalarType stored_type(const HighFive::DataSet& dataset) {
  const HighFive::DataType type = dataset.getDataType();
  if (type.getClass() == HighFive::DataTypeClass::Integer) return at::kLong;
  return type.getSize() == sizeof(float) ? at::kFloat : at::kDouble;
}

/// The `count` texts of varying length in an attribute, a dataset or a selection. HighFive would
/// follow the null pointer that stands for a text that was never set, or was zeroed.
std::vector<std::string> variable_texts(const auto& source, const HighFive::DataType& type,
                                        std::size_t count) {
  std::vector<char*> entries(count);
  source.read_raw(entries.data(), type);
  std::vector<std::string> texts;
  for (char* entry : entries) {
    texts.emplace_back(entry ? entry : "");
    H5free_memory(entry);
  }
  return texts;
}

/// Every dataset of a file, at any depth, in bytewise order.
std::vector<std::string> dataset_names(const HighFive::File& file);

inline HighFive::Selection hdf5_block(const HighFive::DataSet& dataset, const ArrayBlock& block) {
  return dataset.select(std::vector<std::size_t>(block.offsets.begin(), block.offsets.end()),
                        std::vector<std::size_t>(block.extents.begin(), block.extents.end()));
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
