#include "io/csv.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <fstream>
#include <optional>
#include <regex>

#include "core/error.hpp"
#include "io/bytes.hpp"
#include "io/comsol.hpp"
#include "io/csv_header.hpp"
#include "io/disk.hpp"
#include "io/file_format.hpp"

namespace residua {
namespace {

/// The file with plain line ends, spaces, minus signs and brackets.
std::string read_plain(const Path& path) {
  std::string text = read_user_text(path, "a text file in UTF-8", "save it as CSV, in UTF-8");
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\r\n", "\n"},  {"\r", "\n"},   {"\u2212", "-"}, {"\u2013", "-"}, {"\u00A0", " "},
      {"\u202F", " "}, {"\u200B", ""}, {"\uFF08", "("}, {"\uFF09", ")"}};
  for (const auto& [from, to] : replacements) boost::replace_all(text, from, to);
  return text;
}

bool marks_no_value(const std::string& cell) {
  return std::ranges::any_of(std::array{"", "nan", "na", "n/a", "#n/a", "null", "-"},
                             [&](const char* mark) { return boost::iequals(cell, mark); });
}

/// Reads the numbers of one file, which must agree on their decimal mark.
class NumberReader {
 public:
  /// `usual_mark` is the decimal mark that goes with the file's separator.
  NumberReader(Path path, char usual_mark) : path_(std::move(path)), usual_mark_(usual_mark) {}

  double read(const std::string& cell, int64_t line, const std::string& column) {
    const auto refuse = [&](const std::string& cause, const std::string& remedy) {
      return Fault{.file = path_,
                   .place = std::format("line {}, column `{}`", line, column),
                   .cause = cell.empty() ? "the cell is empty"
                                         : std::format("`{:.40}` {}", printable(cell), cause),
                   .remedy = remedy};
    };
    std::string text = cell.starts_with('+') && !cell.starts_with("+-") ? cell.substr(1) : cell;
    std::ranges::replace(text, ',', '.');
    std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // Fortran.
    double number = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (status != std::errc() || *end != '\0' || !std::isfinite(number)) {
      throw InputError(refuse("is not a finite number",
                              "write a plain number such as -1234.5, or remove the row"));
    }

    const std::size_t mark = cell.find_first_of(".,");
    if (mark == std::string::npos) return number;
    if (mark_line_ == 0) {
      mark_ = cell[mark];
      mark_line_ = line;
      doubt_ = refuse("may have a decimal mark or a thousands separator",
                      "save with commas between cells, decimal points and no thousands separators");
    }
    if (cell[mark] != mark_) {
      throw InputError(refuse(
          std::format("has `{}`, but line {} has `{}` in a number", cell[mark], mark_line_, mark_),
          "use one decimal mark, and no thousands separators"));
    }
    const bool like_thousands =
        cell.size() - mark == 4 && std::abs(number) >= 1 && std::abs(number) < 1000;
    if (mark_ == usual_mark_ || !like_thousands) doubt_.reset();
    return number;
  }

  /// Throws if every unusual mark, as in 1,250, could as well have separated thousands.
  void require_certainty() const {
    if (doubt_) throw InputError(*doubt_);
  }

 private:
  Path path_;
  char usual_mark_;
  char mark_ = '.';
  int64_t mark_line_ = 0;
  std::optional<Fault> doubt_;
};

/// The present row's cells, one for each title.
std::vector<std::string> cells_under(const CsvHeader& header, const Path& path) {
  const CsvRows& rows = header.rows;
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return InputError({.file = path,
                       .place = std::format("line {}", rows.line()),
                       .cause = cause,
                       .remedy = remedy});
  };
  std::vector<std::string> cells = rows.cells();
  if (cells.front().starts_with('%')) {
    throw refuse("a line that begins with % follows the header, as where an export was appended",
                 "keep one table in the file");
  }
  const std::size_t width = header.titles.size();
  if (cells.size() > width || (rows.separator() == ' ' && cells.size() < width)) {
    throw refuse(std::format("the row has {} cells, but the header has {}", cells.size(), width),
                 cells.size() > width
                     ? "name every column; with decimal commas, separate cells by semicolons"
                     : "give every row all its cells, and write no blank within a column's name");
  }
  cells.resize(width);
  return cells;
}

/// Takes the row below the header as the columns' units, if it has words where numbers belong.
void read_units_row(CsvHeader& header) {
  constexpr std::size_t longest_unit = 40;
  const std::regex unit(R"([(\[].*|1/.*|%|[^0-9#]*[a-zA-Z].*)");
  CsvRows next = header.rows;
  if (!next.advance() || next.cells().size() > header.titles.size()) return;
  std::vector<std::string> cells = next.cells();
  cells.resize(header.titles.size());
  bool has_word = false;
  for (const std::optional<std::size_t> column : header.frames.front().columns) {
    if (!column || marks_no_value(cells[*column])) continue;
    const std::string& cell = cells[*column];
    if (!std::regex_match(cell.substr(0, longest_unit), unit)) return;
    has_word = true;
  }
  if (!has_word || cells.front().starts_with('#') || cells.front().starts_with("% ")) return;
  for (std::size_t c = 0; c < cells.size(); ++c) {
    const bool is_bracketed = cells[c].find_first_of("([") == 0 && cells[c].size() > 1;
    header.titles[c].unit = is_bracketed ? cells[c].substr(1, cells[c].size() - 2) : cells[c];
  }
  header.rows = next;
}

/// Whether COMSOL has written NaN for every value, as it does outside the geometry.
bool is_off_geometry(const std::vector<std::string>& cells, const CsvFrame& frame,
                     std::size_t axes) {
  const auto is_nan = [&](std::optional<std::size_t> c) { return !c || cells[*c] == "NaN"; };
  return axes < frame.columns.size() &&
         std::all_of(frame.columns.begin() + axes, frame.columns.end(), is_nan);
}

/// "x (m)", "T (K)" and so on, for the columns that are read and have a unit.
std::vector<std::string> names_with_units(const CsvHeader& header, std::size_t axes,
                                          const std::string& length_unit) {
  std::vector<std::string> found;
  for (std::size_t k = 0; k < header.names.size(); ++k) {
    const std::optional<std::size_t> column = header.frames.front().columns[k];
    if (!column && header.names[k] == "t") {
      const auto timed = std::ranges::find_if(
          header.titles, [](const ColumnTitle& title) { return !title.time_unit.empty(); });
      if (timed != header.titles.end()) found.push_back("t (" + printable(timed->time_unit) + ")");
    }
    if (!column) continue;
    std::string unit = header.titles[*column].unit;
    if (unit.empty() && k < axes && header.names[k] != "t") unit = length_unit;
    if (!unit.empty()) found.push_back(std::format("{} ({})", header.names[k], printable(unit)));
  }
  return found;
}

/// A header cell that stays text in a spreadsheet.
std::string as_text_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\r") == std::string::npos) return text;
  boost::replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

}  // namespace

ColumnTable read_csv(const Path& path, const ColumnRequest& request) {
  const std::string text = read_plain(path);
  const std::optional<ComsolPreamble> comsol = read_comsol_preamble(path, text);
  CsvHeader header = read_csv_header(path, text, request);
  read_units_row(header);
  CsvRows& rows = header.rows;
  const std::size_t axes = request.axes.size();
  const bool expects_commas = rows.separator() == ';' && header.titles.size() > 1 && !comsol;
  NumberReader reader(path, expects_commas ? ',' : '.');
  std::vector<double> numbers;
  int64_t left_out = 0;
  while (rows.advance()) {
    // In a first column of data, a spreadsheet's #N/A is no comment.
    if (rows.cells().front() == "#" || rows.cells().front().starts_with("# ")) continue;
    const std::vector<std::string> cells = cells_under(header, path);
    for (const CsvFrame& frame : header.frames) {
      if (comsol && is_off_geometry(cells, frame, axes)) {
        ++left_out;
        continue;
      }
      for (std::size_t k = 0; k < header.names.size(); ++k) {
        const std::optional<std::size_t> column = frame.columns[k];
        if (k < axes && !column) {
          numbers.push_back(frame.time.value());
        } else if (!column ||
                   (k >= axes && request.allows_gaps && marks_no_value(cells[*column]))) {
          numbers.push_back(NAN);
        } else {
          numbers.push_back(reader.read(cells[*column], rows.line(), header.names[k]));
        }
      }
    }
  }
  reader.require_certainty();
  if (numbers.empty()) {
    throw InputError({.file = path,
                      .cause = left_out > 0 ? "holds only NaN" : "has a header but no rows",
                      .remedy = "add a row of numbers per point"});
  }

  ColumnTable table{.names = header.names,
                    .rows = at::tensor(numbers, at::kDouble).view({-1, std::ssize(header.names)}),
                    .unused = header.unused};
  const auto units = names_with_units(header, axes, comsol ? comsol->length_unit : "");
  if (!units.empty()) {
    table.notes.push_back(
        std::format("{} gives {}; no unit is converted", path.string(), join(units)));
  }
  if (left_out > 0) {
    table.notes.push_back(
        std::format("{} has only NaN at {} points, as outside a geometry; they are left out",
                    path.string(), left_out));
  }
  return table;
}

void write_csv(const Path& path, const std::vector<std::string>& header, const Tensor& rows) {
  require_shape(rows, {any_extent, std::ssize(header)}, "rows");
  std::vector<std::string> titles(header.size());
  std::ranges::transform(header, titles.begin(), as_text_cell);
  AtomicFile file(path);
  write_text(file.temporary(), join(titles, ",") + '\n');
  append_csv(file.temporary(), rows);
  file.commit();
}

void append_csv(const Path& path, const Tensor& rows) {
  std::string text;
  const Tensor host = rows.to(at::kCPU, at::kDouble);
  const auto cells = host.accessor<double, 2>();
  for (int64_t row = 0; row < cells.size(0); ++row) {
    for (int64_t column = 0; column < cells.size(1); ++column) {
      std::format_to(std::back_inserter(text), "{}{}", cells[row][column],
                     column + 1 < cells.size(1) ? ',' : '\n');
    }
  }
  std::ofstream stream(path, std::ios::binary | std::ios::app);
  stream << text;
  stream.close();
  if (!stream) throw write_failure(path);
}

}  // namespace residua
