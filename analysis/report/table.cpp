#include "analysis/report/table.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <sstream>

#include "core/error.hpp"

namespace residua {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t column_gap = 2;

using Line = std::vector<std::string>;

/// Counts UTF-8 characters.
std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
}

std::string text_block(const std::vector<Line>& lines, const std::vector<std::size_t>& widths,
                       const std::vector<std::size_t>& columns) {
  std::string block;
  for (const Line& line : lines) {
    std::string text;
    for (const std::size_t j : columns) {
      text += line[j] + std::string(widths[j] + column_gap - width_of(line[j]), ' ');
    }
    block += text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
  }
  return block;
}

/// A table's data, unrounded: one named column of numbers, texts and nulls after another.
using Columns = std::vector<std::pair<std::string, Value::Array>>;

Value number_or_null(double number) {
  if (std::isnan(number)) return {};
  const bool is_whole = std::abs(number) < 0x1p53 && number == std::trunc(number);
  return is_whole ? Value(static_cast<int64_t>(number)) : Value(number);
}

Columns data_columns(const Table& table) {
  Columns columns;
  for (std::size_t j = 0; j < table.header.size(); ++j) {
    Value::Array values, lows, highs, remarks, seeds;
    for (const auto& row : table.rows) {
      const Entry entry = j < row.size() ? row[j] : Entry();
      const Estimate figure = entry.figure.value_or(Estimate{});
      const bool is_text = !entry.figure && !entry.text.empty();
      values.push_back(is_text ? Value(entry.text) : number_or_null(figure.value));
      lows.push_back(number_or_null(figure.low));
      highs.push_back(number_or_null(figure.high));
      remarks.push_back(entry.remark.empty() ? Value() : Value(entry.remark));
      seeds.push_back(entry.seeds.empty() ? Value() : Value(entry.seeds));
    }
    const std::string& name = table.header[j];
    columns.emplace_back(name, values);
    if (!std::ranges::all_of(lows, &Value::is_null)) {
      columns.emplace_back(name + " low", lows);
      columns.emplace_back(name + " high", highs);
    }
    if (!std::ranges::all_of(remarks, &Value::is_null)) {
      columns.emplace_back(name + " remark", remarks);
    }
    if (!std::ranges::all_of(seeds, &Value::is_null)) columns.emplace_back(name + " seeds", seeds);
  }
  return columns;
}

std::string csv_field(const Value& value) {
  if (!value.is<std::string>()) return value.is_null() ? "" : describe(value);
  std::string text = value.as<std::string>();
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start != text.npos && std::string_view("=+-@").find(text[start]) != text.npos) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"\t\r\n") == text.npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

}  // namespace

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return text;
}

std::vector<Line> shown_lines(const Table& table) {
  std::vector<Line> lines{table.header};
  for (const auto& row : table.rows) {
    Line& line = lines.emplace_back();
    for (const Entry& entry : row) {
      line.push_back(entry.remark.empty() ? entry.text : entry.text + " (" + entry.remark + ")");
    }
    line.resize(table.header.size());
  }
  for (Line& line : lines) std::ranges::transform(line, line.begin(), on_one_line);
  return lines;
}

std::string rounded(double number, Digits digits) {
  if (std::isnan(number)) return "-";
  switch (digits) {
    case Digits::scientific:
      return std::format("{:.2e}", number);
    case Digits::percent:
      if (number > 0.98 && number < 1) return std::format("{:.2f}%", std::min(100 * number, 99.99));
      return std::format("{:.1f}%", 100 * number);
    case Digits::whole:
      return std::format("{:.0f}", number);
    case Digits::tenths:
      return std::format("{:.1f}", number);
    case Digits::general:
      break;
  }
  std::string text = std::format("{:#.3g}", number);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

Entry::Entry(std::string words) : text(std::move(words)) {}

Entry::Entry(const char* words) : text(words) {}

Entry::Entry(int64_t count) : Entry(static_cast<double>(count), Digits::whole) {}

Entry::Entry(double number, Digits digits) : Entry(Estimate{.value = number}, digits) {}

Entry::Entry(const Estimate& estimate, Digits digits)
    : text(rounded(estimate.value, digits)), figure(estimate) {
  if (std::isnan(estimate.low)) return;
  text += std::format(" [{}, {}]", rounded(estimate.low, digits), rounded(estimate.high, digits));
}

Entry::Entry(const Value& value) : text(value.is_null() ? "" : describe(value)) {
  if (value.is_number()) figure = Estimate{.value = value.number()};
}

std::string to_text(const Table& table) {
  const std::vector<Line> lines = shown_lines(table);
  std::vector<std::size_t> widths(table.header.size());
  for (const Line& line : lines) {
    for (std::size_t j = 0; j < widths.size(); ++j) {
      widths[j] = std::max(widths[j], width_of(line[j]));
    }
  }

  std::vector<std::string> blocks;
  const std::size_t labels = std::min(table.label_columns, widths.size());
  std::size_t next = labels;
  do {
    std::vector<std::size_t> columns(labels);
    std::iota(columns.begin(), columns.end(), 0);
    std::size_t used = 0;
    for (const std::size_t j : columns) used += widths[j] + column_gap;
    while (next < widths.size() &&
           (columns.size() == labels || used + widths[next] <= page_width)) {
      used += widths[next] + column_gap;
      columns.push_back(next++);
    }
    blocks.push_back(text_block(lines, widths, columns));
  } while (next < widths.size());

  std::string text = wrapped(table.title) + join(blocks, "\n");
  for (const std::string& note : table.notes) text += wrapped(note, "  ");
  return text;
}

std::string to_markdown(const Table& table) {
  std::vector<Line> lines = shown_lines(table);
  for (Line& line : lines) std::ranges::transform(line, line.begin(), markdown_text);
  lines.insert(lines.begin() + 1, Line(table.header.size(), "---"));
  std::string text = "### " + markdown_text(table.title) + "\n\n";
  for (const Line& line : lines) text += "| " + join(line, " | ") + " |\n";
  for (const std::string& note : table.notes) text += "\n" + markdown_text(note) + "\n";
  return text;
}

std::string to_csv(const Table& table) {
  std::vector<Line> lines(table.rows.size() + 1);
  for (const auto& [name, values] : data_columns(table)) {
    lines[0].push_back(csv_field(name));
    for (std::size_t i = 0; i < values.size(); ++i) lines[i + 1].push_back(csv_field(values[i]));
  }
  std::string text;
  for (const Line& line : lines) text += join(line, ",") + "\n";
  return text;
}

Value to_value(const Table& table) {
  Value::Array rows(table.rows.size());
  for (const auto& [name, values] : data_columns(table)) {
    for (std::size_t i = 0; i < values.size(); ++i) rows[i][name] = values[i];
  }
  return rows;
}

std::string wrapped(const std::string& text, const std::string& indent) {
  std::string result;
  std::istringstream lines(text);
  for (std::string given; std::getline(lines, given);) {
    std::istringstream words(on_one_line(given));
    std::string line;
    for (std::string word; words >> word;) {
      if (!line.empty() && width_of(line) + 1 + width_of(word) > page_width) {
        result += std::exchange(line, "") + "\n";
      }
      line += (line.empty() ? indent : " ") + word;
    }
    result += line + "\n";
  }
  return result;
}

std::string markdown_text(const std::string& text) {
  std::string escaped;
  for (const char c : on_one_line(text)) {
    if (c == '<' || c == '&') {
      escaped += c == '<' ? "&lt;" : "&amp;";
      continue;
    }
    if (std::string_view("\\`*_[]>|#~$").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace residua
