#pragma once

#include <string>

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// The running program's own file.
Path program_path();

/// Where the program keeps its "problems", "studies" or "slurm" scripts.
Path shipped_folder(const std::string& name);

/// For a host such as Python, whose own program lies elsewhere. Call it before any other thread
/// runs.
void keep_shipped_files_in(const Path& folder);

/// The file that a user means by a problem or study: a TOML file, or else a shipped name such as
/// "burgers". `name` is a text, whose origin anchors a relative path. Throws InputError.
Path find_problem(const Value& name);
Path find_study(const Value& name);

}  // namespace residua
