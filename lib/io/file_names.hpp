#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>

#include "io/files.hpp"

namespace residua {

/// Whether a name ends in one of these lower-case extensions, in any letter case.
inline bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return std::ranges::find(extensions, extension) != extensions.end();
}

}  // namespace residua
