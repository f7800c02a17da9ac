#include "io/csv_rows.hpp"

#include <algorithm>
#include <array>

namespace residua {

std::string trimmed(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(padding) + 1));
}

bool CsvRows::advance() {
  cells_.clear();
  while (cells_.empty() && !rest_.empty()) {
    line_ = next_line_++;
    do {
      std::string cell = read_cell();
      if (!cell.empty() || separator_ != ' ') cells_.push_back(std::move(cell));
    } while (!rest_.empty() && take() != '\n');
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

char CsvRows::take() {
  const char first = rest_.front();
  rest_.remove_prefix(1);
  return first;
}

std::string CsvRows::read_cell() {
  while (rest_.starts_with(' ')) take();
  std::string cell;
  if (rest_.starts_with('"')) {
    std::size_t close = rest_.find('"', 1);
    while (close != rest_.npos && rest_.substr(close + 1).starts_with('"')) {
      close = rest_.find('"', close + 2);
    }
    if (close != rest_.npos) {
      cell = rest_.substr(1, close - 1);
      next_line_ += std::ranges::count(cell, '\n');
      rest_.remove_prefix(close + 1);
    }
  }
  const std::array ends = {'\n', separator_, separator_ == ' ' ? '\t' : '\n'};
  const std::size_t end = std::min(rest_.find_first_of(ends.data(), 0, 3), rest_.size());
  cell += rest_.substr(0, end);
  rest_.remove_prefix(end);
  return trimmed(cell);
}

}  // namespace residua
