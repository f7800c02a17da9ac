#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/csv_rows.hpp"

namespace residua {

/// What heads a column: "x", "x [mm]", "t/s", or COMSOL's "u (m/s) @ t=0.1, Re=100".
struct ColumnTitle {
  std::string text{};
  std::string head{};  ///< The text before any @.
  std::string name{};
  std::string unit{};
  /// The values after the @.
  std::map<std::string, double> taken_at{};
  /// The ms of "@ t=5 ms".
  std::string time_unit{};

  bool is_bare() const { return name == text; }
  bool has_stamp() const { return head != text; }
};

/// The present row as a header, without the # or % that may begin it. A title stays whole where
/// it holds the separator unquoted, as COMSOL writes it.
std::vector<ColumnTitle> titles_of(const CsvRows& rows);

}  // namespace residua
