#pragma once

#include <string>

#include "io/files.hpp"

namespace residua {

/// Throws InputError unless a result of this kind may be written at `out`: the path is writable,
/// and is free or holds an earlier result of the same kind. Any other file could be hours of work.
/// Returns whether it holds such a result.
bool require_output_path(const Path& out, const std::string& kind);

}  // namespace residua
