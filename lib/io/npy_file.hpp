#pragma once

#include <string>

#include "io/packed_array.hpp"

namespace residua {

/// Whether bytes begin as a .npy file does.
bool is_npy(std::string_view bytes);

/// An array in NumPy's .npy format, versions 1 to 3: floats or integers, in either byte order, and
/// in C or Fortran order. `bytes` are the file at `path`, or the member of it that `place` names.
/// Throws InputError.
PackedArray read_npy(const SharedBytes& bytes, const Path& path, const std::string& place = "");

}  // namespace residua
