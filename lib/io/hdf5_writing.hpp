#pragma once

#include <cerrno>

#include "io/disk.hpp"
#include "io/hdf5_support.hpp"

namespace residua {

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
