#include "io/output_folder.hpp"

#include "core/error.hpp"

namespace residua {

void require_output_folder(const Path& path) {
  const std::string remedy = "give --out a folder";
  if (path.empty()) throw InputError({.cause = "the output folder has no name", .remedy = remedy});
  for (Path part = path; part.has_relative_path(); part = part.parent_path()) {
    if (std::error_code absent; exists(part, absent) && !is_directory(part, absent)) {
      throw InputError(
          {.file = part, .cause = "is a file, but the results go to a folder", .remedy = remedy});
    }
  }
}

}  // namespace residua
