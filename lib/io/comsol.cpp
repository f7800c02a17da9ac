#include "io/comsol.hpp"

#include "core/error.hpp"
#include "io/csv_rows.hpp"

namespace residua {

std::optional<ComsolPreamble> read_comsol_preamble(const Path& path, std::string_view text) {
  constexpr std::string_view padding = " \t%:,;\"";
  constexpr std::string_view length_key = "Length unit";
  ComsolPreamble preamble;
  bool names_comsol = false;
  while (text.starts_with('%')) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string line = trimmed(trimmed(text.substr(0, end)), padding);
    text.remove_prefix(end);
    names_comsol |= line.starts_with("Version") && line.find("COMSOL") != line.npos;
    if (line.starts_with(length_key)) {
      preamble.length_unit = trimmed(line.substr(length_key.size()), padding);
    }
    if (names_comsol && (line == "Grid" || line == "Coordinates")) {
      throw InputError({.file = path,
                        .cause = std::string("is in COMSOL's data format ") +
                                 (line == "Grid" ? "Grid" : "Sectionwise"),
                        .remedy = "export it with the data format Spreadsheet"});
    }
  }
  if (preamble.length_unit == "null") preamble.length_unit.clear();
  return names_comsol ? std::optional(preamble) : std::nullopt;
}

}  // namespace residua
