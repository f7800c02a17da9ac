#pragma once

#include <string>
#include <string_view>

#include "core/error.hpp"
#include "io/files.hpp"

namespace residua {

/// As much of a file as tells its format.
std::string first_bytes(const Path& path);

/// The error for a file that begins with `bytes` and is not what is `expected`, such as "an HDF5
/// file". It names the file's own format where that is known, and may then have a better remedy.
InputError wrong_format(const Path& path, std::string_view bytes, const std::string& expected,
                        const std::string& remedy);

/// `read_text` for a file that a user names as text. Throws InputError if it is not.
std::string read_user_text(const Path& path, const std::string& expected,
                           const std::string& remedy);

}  // namespace residua
