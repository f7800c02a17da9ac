#pragma once

#include <string>
#include <string_view>

#include "core/value.hpp"

namespace residua {

/// One line of JSON. Numbers survive a round trip; infinities and NaN become null.
std::string to_json(const Value& value);

/// Throws InputError, naming `file`, if the text is not JSON.
Value parse_json(std::string_view text, const std::string& file);

}  // namespace residua
