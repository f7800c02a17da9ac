#pragma once

#include "io/files.hpp"

namespace residua {

/// Throws InputError unless `path`, as given to --out, is a folder or could become one. It writes
/// nothing, so that a dry run can ask too.
void require_output_folder(const Path& path);

}  // namespace residua
