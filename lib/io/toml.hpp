#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// The sizes at which a problem or study can run.
inline const std::vector<std::string> scales = {"smoke", "desk", "paper"};

/// TOML text as a table whose values know their places in `file`. Throws InputError.
Value parse_toml(std::string_view text, const std::string& file);

/// A problem or study file at one scale: its `[scale.NAME]` is laid over the rest, and its
/// `format_version` is checked; both keys are then gone.
Value read_settings_file(const Path& path, const std::string& scale);

/// The same for a file's tables in memory.
Value at_scale(Value value, const std::string& scale);

/// The table that one `--set train.lr=1e-3` stands for. The value is TOML, or else plain text.
Value parse_assignment(const std::string& assignment);

/// The path that a text value names: relative to the file that holds it, or to the working folder
/// if it came from a flag.
Path path_in(const Value& value);

}  // namespace residua
