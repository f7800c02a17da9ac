#include "io/csv_titles.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace residua {
namespace {

int bracket_step(char letter) {
  return static_cast<int>(letter == '(' || letter == '[') -
         static_cast<int>(letter == ')' || letter == ']');
}

bool has_open_bracket(std::string_view text) {
  int depth = 0;
  for (const char letter : text) depth += bracket_step(letter);
  return depth > 0;
}

/// Whether the bracket that begins a text is closed by its last letter, as in "(W/(m*K))".
bool is_bracketed(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += bracket_step(text[i]);
    if (depth == 0) return i + 1 == text.size();
  }
  return false;
}

/// From "2: t=0.1, Re=100".
std::map<std::string, double> assigned_values(std::string_view text) {
  std::map<std::string, double> values;
  for (auto at = text.find('='); at != text.npos; at = text.find('=', at + 1)) {
    const std::string before = trimmed(text.substr(0, at));
    const std::string after = trimmed(text.substr(at + 1));
    double value = NAN;
    std::from_chars(after.data(), after.data() + after.size(), value);
    if (std::isfinite(value)) values[before.substr(before.find_last_of(" ,;:") + 1)] = value;
  }
  return values;
}

std::string unit_of_time(const std::string& stamp) {
  static const std::regex pattern(R"([ ,;:]t ?= ?[-+.0-9eE]+ ([^ ,;=]+)(?:[ ,;]|$))");
  std::smatch found;
  return std::regex_search(stamp, found, pattern) ? found.str(1) : "";
}

ColumnTitle parse_title(const std::string& text) {
  constexpr std::size_t longest_stamp = 400;
  const std::size_t stamp = std::min(text.find(" @"), text.size());
  ColumnTitle title{.text = text,
                    .head = trimmed(text.substr(0, stamp)),
                    .taken_at = assigned_values(trimmed(text.substr(stamp), " @")),
                    .time_unit = unit_of_time(text.substr(stamp, longest_stamp))};
  title.name = title.head;
  const std::size_t start = title.head.find_first_of("([/");
  if (start == std::string::npos || start == 0) return title;
  const std::string rest = title.head.substr(start);
  if (rest.front() == '/') {
    const std::string unit = trimmed(rest.substr(1));
    if (unit.find_first_of(" \t,;|") != unit.npos || unit.find_first_of("0123456789") == 0) {
      return title;
    }
    title.unit = unit;
  } else if (is_bracketed(rest)) {
    title.unit = trimmed(rest.substr(1, rest.size() - 2));
  } else {
    return title;
  }
  title.name = trimmed(title.head.substr(0, start));
  return title;
}

/// Joins each cell for which `continues(the title so far, index)` holds to the one before.
std::vector<std::string> rejoined(const std::vector<std::string>& cells, char separator,
                                  const auto& continues) {
  std::vector<std::string> titles;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0 && continues(titles.back(), i)) {
      titles.back() += separator + cells[i];
    } else {
      titles.push_back(cells[i]);
    }
  }
  return titles;
}

/// Between blanks a unit is a cell of its own, and so is each word from an @ to the next title,
/// which has an @ too.
std::vector<std::string> rejoined_words(const std::vector<std::string>& words) {
  const std::vector<std::string> heads =
      rejoined(words, ' ', [&](const std::string& title, std::size_t i) {
        return has_open_bracket(title) || words[i].find_first_of("([") == 0;
      });
  return rejoined(heads, ' ', [&](const std::string& title, std::size_t i) {
    const bool starts_title = i + 1 < heads.size() && heads[i + 1] == "@";
    return heads[i] == "@" || (title.find(" @") != title.npos && !starts_title);
  });
}

}  // namespace

std::vector<ColumnTitle> titles_of(const CsvRows& rows) {
  std::vector<std::string> cells = rows.cells();
  const bool may_be_comsols = cells.front().starts_with('%');
  cells.front() = trimmed(cells.front(), "#% ");
  for (std::string& cell : cells) {
    if (cell.starts_with("% ")) cell.erase(0, 2);  // A spreadsheet has moved the first column.
  }
  if (rows.separator() == ' ') {
    std::erase(cells, "");
    cells = rejoined_words(cells);
  } else if (may_be_comsols) {
    cells = rejoined(cells, rows.separator(), [&](const std::string& title, std::size_t i) {
      const auto has = [](const std::string& text, char c) { return text.find(c) != text.npos; };
      return has_open_bracket(title) ||
             (has(title, '@') && has(cells[i], '=') && !has(cells[i], '@'));
    });
  }
  std::vector<ColumnTitle> titles(cells.size());
  std::ranges::transform(cells, titles.begin(), parse_title);
  return titles;
}

}  // namespace residua
