#pragma once

#include <optional>
#include <string>

namespace residua {

/// The built-in physics of this name, or nothing if it names a problem. Throws InputError if it
/// names neither.
std::optional<std::string> named_physics(const std::string& operand);

}  // namespace residua
