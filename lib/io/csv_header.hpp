#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/csv.hpp"
#include "io/csv_titles.hpp"

namespace residua {

/// The columns that make one row of the result from each row of a file.
struct CsvFrame {
  /// Given where the titles hold the times, and no column does.
  std::optional<double> time{};
  /// For each of the header's `names`, its column if it has one.
  std::vector<std::optional<std::size_t>> columns{};
};

/// Where a file keeps what is asked of it.
struct CsvHeader {
  CsvRows rows;  ///< At the header.
  std::vector<ColumnTitle> titles{};
  /// The request's axes and fields, and then the further columns that it accepts.
  std::vector<std::string> names{};
  /// One for each time in the titles, or else one.
  std::vector<CsvFrame> frames{};
  /// The heads of the other titles.
  std::vector<std::string> unused{};
};

/// Finds the row and the separator that fit the request best. Throws InputError if they do not
/// meet it.
CsvHeader read_csv_header(const Path& path, std::string_view text, const ColumnRequest& request);

}  // namespace residua
