#pragma once

#include <optional>
#include <string>
#include <vector>

namespace residua {

/// The finite number that nested `keys` lead to in a YAML text. Nothing if there is none, or if the
/// text is not YAML.
std::optional<double> yaml_number(const std::string& text, const std::vector<std::string>& keys);

}  // namespace residua
