#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace residua {

std::string trimmed(std::string_view text, std::string_view padding = " \t\n");

/// The rows of a text, one after another. The separator ' ' stands for any run of blanks.
class CsvRows {
 public:
  CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row that holds anything, if there is one.
  bool advance();

  /// Trimmed and unquoted, without the empty cells at the end.
  const std::vector<std::string>& cells() const { return cells_; }
  int64_t line() const { return line_; }
  char separator() const { return separator_; }

 private:
  char take();
  std::string read_cell();

  std::string_view rest_;
  char separator_;
  std::vector<std::string> cells_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

}  // namespace residua
