#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/bootstrap.hpp"
#include "core/value.hpp"

namespace residua {

/// How a figure is rounded for reading: 0.412, 4.12e-01, 41.2%, 412 or 412.0.
enum class Digits { general, scientific, percent, whole, tenths };

/// A figure rounded for reading; "-" for NaN.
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
};

/// For a terminal. A table wider than 100 columns continues below, with its labels repeated.
std::string to_text(const Table& table);

/// Nothing in a text acts as markup.
std::string to_markdown(const Table& table);

/// Header and rows only, with figures unrounded. Intervals and remarks get columns of their own:
/// "NAME low", "NAME high" and "NAME remark". A text that a spreadsheet would take for a formula
/// is preceded by an apostrophe.
std::string to_csv(const Table& table);

/// One object per row, with the columns of the CSV.
Value to_value(const Table& table);

/// Breaks each line of a text at spaces, to fit a terminal's 100 columns, and ends it.
std::string wrapped(const std::string& text, const std::string& indent = "");

/// A text on one line, with everything that Markdown or HTML would act on escaped.
std::string markdown_text(const std::string& text);

}  // namespace residua
