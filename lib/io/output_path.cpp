#include "io/output_path.hpp"

#include "io/result_file.hpp"

namespace residua {

bool require_output_path(const Path& out, const std::string& kind) {
  require_writable(out);
  // An empty file, such as mktemp makes, holds nothing to lose.
  if (!exists(out) || file_size(out) == 0) return false;
  try {
    open_result(out, kind);
  } catch (const InputError& other) {
    throw InputError({.file = out,
                      .cause = "would be replaced, and it " + other.fault().cause,
                      .remedy = "give --out another name, or remove this file"});
  }
  return true;
}

}  // namespace residua
