#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/files.hpp"

namespace residua {

/// What the lines that begin with % say of a text or CSV export of COMSOL.
struct ComsolPreamble {
  std::string length_unit{};  ///< Empty if the model has no units.
};

/// Nothing unless COMSOL wrote the text. Throws InputError for an export that is no spreadsheet.
std::optional<ComsolPreamble> read_comsol_preamble(const Path& path, std::string_view text);

}  // namespace residua
