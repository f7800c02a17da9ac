#pragma once

#include "io/files.hpp"

namespace residua {

/// Whether one of an HDF5 file's global heaps, which hold its texts, has an entry of zeros. HDF5
/// would never return from reading such a heap. A file of more than 64 MiB is not searched.
bool has_zeroed_heap(const Path& path);

}  // namespace residua
