#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/bootstrap.hpp"
#include "core/value.hpp"

namespace residua {

/// How a figure is rounded for reading: 0.412, 4.12e-01, 41.2%, 412 or 412.0.
enum class Digits { general, scientific, percent, whole, tenths };

/// A figure rounded for reading; "-" for NaN. A share just under 100% gets a second decimal.
std::string rounded(double number, Digits digits);

/// One place in a table: a text, or a figure with or without an interval.
struct Entry {
  Entry(std::string words = "");
  Entry(const char* words);
  Entry(int64_t count);
  Entry(double number, Digits digits);
  Entry(const Estimate& estimate, Digits digits);
  /// A setting or a coordinate: a number in full, a text, or nothing for null.
  explicit Entry(const Value& value);

  std::string text;                ///< As shown.
  std::optional<Estimate> figure;  ///< Unrounded.
  std::string remark;              ///< Shown in brackets after it: "1 diverged".
  std::string seeds;               ///< Each seed's own figure, where they give no interval.
};

struct Table {
  /// The stem of its files, unique within its section: "errors".
  std::string name{};
  std::string title{};
  std::vector<std::string> header{};
  std::vector<std::vector<Entry>> rows{};
  /// Sentences shown under it.
  std::vector<std::string> notes{};
  /// How many leading columns name a row.
  std::size_t label_columns = 1;
  /// Whether it is too long to read, and is written only as CSV and JSON.
  bool is_data = false;
};

/// The header, then the rows, as people read them. No text holds a control character.
std::vector<std::vector<std::string>> shown_lines(const Table& table);

/// For a terminal. A table wider than 100 columns continues below, with its labels repeated.
std::string to_text(const Table& table);

/// Nothing in a text acts as markup.
std::string to_markdown(const Table& table);

/// Header and rows only, with figures unrounded. Intervals and remarks get columns of their own:
/// "NAME low", "NAME high", "NAME remark" and "NAME seeds". A text that a spreadsheet would take
/// for a formula is preceded by an apostrophe.
std::string to_csv(const Table& table);

/// One object per row, with the columns of the CSV.
Value to_value(const Table& table);

/// Breaks each line of a text at spaces, to fit a terminal's 100 columns, and ends it.
std::string wrapped(const std::string& text, const std::string& indent = "");

/// Without control characters, which would move a terminal's cursor or break a row.
std::string on_one_line(std::string text);

/// A text on one line, with everything that Markdown or HTML would act on escaped.
std::string markdown_text(const std::string& text);

}  // namespace residua
