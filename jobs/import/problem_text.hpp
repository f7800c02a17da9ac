#pragma once

#include <optional>
#include <string>

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// The settings of a library of a problem file: `overrides`, of which those that change the problem
/// have gone into the text under `problem`. That is the file's own text, unless they or the scale
/// change what is to be solved. Throws InputError.
Value with_problem(const Path& file, const std::string& scale, Value overrides);
/// The same for a problem's tables in memory.
Value with_problem(const Value& settings, Value overrides);

/// The length of a problem's time axis. Nothing unless it has one, between two plain numbers.
std::optional<double> duration_of(const std::string& text);

/// The problem with its last time moved. Throws InputError unless it has a `duration_of`.
std::string with_duration(const std::string& text, double duration);

}  // namespace residua
