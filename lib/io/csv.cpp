#include "io/csv.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <optional>

#include "core/error.hpp"

namespace residua {
namespace {

/// In order of preference. A lone column takes the first, so that its commas are decimal ones.
constexpr std::string_view separators = ";,\t| ";
constexpr int max_title_rows = 100;

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string replaced;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done > 0) text = replaced.append(text, done);
}

std::string trimmed(std::string_view text, std::string_view padding = " \t\n") {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(padding) + 1));
}

/// The file with plain line ends, spaces and minus signs.
std::string read_plain(const Path& path) {
  std::string text = read_text(path);
  if (text.find('\0') != std::string::npos) {
    throw InputError({.file = path, .cause = "is not a text file", .remedy = "save it as CSV"});
  }
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\r\n", "\n"},  {"\r", "\n"},   {"\u2212", "-"}, {"\u2013", "-"}, {"\u00A0", " "},
      {"\u202F", " "}, {"\u200B", ""}, {"\uFEFF", ""},  {"\x1A", ""}};
  for (const auto& [from, to] : replacements) replace_all(text, from, to);
  return text;
}

/// The rows of a text, one after another. The separator ' ' stands for any run of blanks.
class Rows {
 public:
  Rows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row that holds anything, if there is one.
  bool advance() {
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

  /// Trimmed and unquoted, without the empty cells at the end.
  const std::vector<std::string>& cells() const { return cells_; }
  int64_t line() const { return line_; }
  char separator() const { return separator_; }

 private:
  char take() {
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }

  std::string read_cell() {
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

  std::string_view rest_;
  char separator_;
  std::vector<std::string> cells_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

/// The names of the columns to read, of which the first `required` must be there.
struct Wanted {
  std::vector<std::string> names;
  std::size_t required;
};

/// A row taken as the header, and for each wanted name the columns that bear it.
struct Header {
  Rows rows;
  std::vector<std::string> titles{};
  std::vector<std::vector<std::size_t>> columns{};

  /// How many of the names from `first` to before `last` it has.
  std::ptrdiff_t found(std::size_t first, std::size_t last) const {
    return std::count_if(columns.begin() + first, columns.begin() + last,
                         [](const auto& matches) { return !matches.empty(); });
  }
};

Header as_header(const Rows& rows, const std::vector<std::string>& names) {
  Header header{.rows = rows, .titles = rows.cells()};
  header.titles.front() = trimmed(header.titles.front(), "#% ");  // As NumPy writes a header.
  if (rows.separator() == ' ') std::erase(header.titles, "");

  const auto among = [](const std::vector<std::string>& words, const std::string& word) {
    return std::ranges::find(words, word) != words.end();
  };
  for (const std::string& name : names) {
    std::vector<std::size_t>& matches = header.columns.emplace_back();
    for (std::size_t column = 0; column < header.titles.size(); ++column) {
      // Letter case counts only where it tells names apart, as for time t and temperature T.
      const std::string& title = header.titles[column];
      const bool strict = among(header.titles, name) || among(names, title);
      if (strict ? title == name : boost::iequals(title, name)) matches.push_back(column);
    }
  }
  return header;
}

/// Whether the row after a header starts data: a title can mention every name too.
bool precedes_numbers(const Header& header, const Wanted& wanted) {
  Rows next = header.rows;
  if (!next.advance()) return false;
  const auto has_number = [&](const std::vector<std::size_t>& matches) {
    return matches.empty() || (matches[0] < next.cells().size() &&
                               next.cells()[matches[0]].find_first_of("+-.0123456789") == 0);
  };
  return std::all_of(header.columns.begin(), header.columns.begin() + wanted.required, has_number);
}

/// The row and separator that fit best, unless the text is empty.
std::optional<Header> find_header(std::string_view text, const Wanted& wanted) {
  std::optional<Header> best;
  std::tuple<std::ptrdiff_t, bool, bool> best_fit;
  for (const char separator : separators) {
    Rows rows(text, separator);
    for (int row = 0; row <= max_title_rows && rows.advance(); ++row) {
      Header header = as_header(rows, wanted.names);
      // A title may mention more of the optional names than the header has.
      const std::ptrdiff_t found =
          header.found(0, wanted.required) +
          std::min<std::ptrdiff_t>(header.found(wanted.required, wanted.names.size()), 1);
      const std::tuple fit(found, found > 0 && separator != ' ',
                           found > 0 && precedes_numbers(header, wanted));
      if (!best || fit > best_fit) {
        best = std::move(header);
        best_fit = fit;
      }
    }
  }
  return best;
}

/// Whether a title is the name with a unit, as in "x (mm)".
bool adds_unit(const std::string& title, const std::string& name) {
  const std::size_t unit = title.find_first_of("([/");
  return unit != std::string::npos && boost::iequals(trimmed(title.substr(0, unit)), name);
}

Header checked_header(const Path& path, std::string_view text, const Wanted& wanted) {
  const auto& [names, required] = wanted;
  const std::vector optional(names.begin() + required, names.end());
  const std::string remedy = "head the columns with the names " +
                             join({names.begin(), names.begin() + required}) +
                             (optional.empty() ? "" : ", and any of " + join(optional));
  const std::optional<Header> header = find_header(text, wanted);
  if (!header) throw InputError({.file = path, .cause = "is empty", .remedy = remedy});
  const auto refuse = [&](const std::string& cause, const std::string& fix) {
    return InputError(
        {.file = path,
         .place = std::format("line {}", header->rows.line()),
         .cause = std::format("{} in \"{:.100}\"", cause, join(header->titles, " | ")),
         .remedy = fix});
  };
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (header->columns[k].size() > 1) {
      throw refuse("several columns are named `" + names[k] + "`", remedy + ", each once");
    }
    if (!header->columns[k].empty()) continue;
    const std::string absent = "no column is named `" + names[k] + "`";
    if (std::ranges::any_of(header->titles, [&](auto& t) { return adds_unit(t, names[k]); })) {
      throw refuse(absent, "remove the unit from its name, and give it in the problem's units");
    }
    if (k < required) throw refuse(absent, remedy + ", each once");
  }
  if (!optional.empty() && header->found(required, names.size()) == 0) {
    throw refuse("no column is named `" + join(optional, "` or `") + "`", remedy);
  }
  return *header;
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
      return Fault{
          .file = path_,
          .place = std::format("line {}, column `{}`", line, column),
          .cause = cell.empty() ? "the cell is empty" : std::format("`{:.40}` {}", cell, cause),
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

/// A header cell that stays text in a spreadsheet.
std::string as_text_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\r") == std::string::npos) return text;
  replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

}  // namespace

Tensor read_csv_columns(const Path& path, const std::vector<std::string>& names) {
  return read_csv_columns(path, names, {});
}

Tensor read_csv_columns(const Path& path, const std::vector<std::string>& names,
                        const std::vector<std::string>& optional) {
  Wanted wanted{.names = names, .required = names.size()};
  wanted.names.insert(wanted.names.end(), optional.begin(), optional.end());
  const std::string text = read_plain(path);
  Header header = checked_header(path, text, wanted);
  Rows& rows = header.rows;
  NumberReader reader(path, rows.separator() == ';' && header.titles.size() > 1 ? ',' : '.');
  std::vector<double> numbers;
  while (rows.advance()) {
    std::vector<std::string> cells = rows.cells();
    // In a first column of data, a spreadsheet's #N/A is no comment.
    if (cells.front() == "#" || cells.front().starts_with("# ")) continue;
    const std::size_t width = header.titles.size();
    if (cells.size() > width || (rows.separator() == ' ' && cells.size() < width)) {
      throw InputError(
          {.file = path,
           .place = std::format("line {}", rows.line()),
           .cause = std::format("the row has {} cells, but the header has {}", cells.size(), width),
           .remedy = "name every column; with decimal commas, separate cells by semicolons"});
    }
    cells.resize(width);
    for (std::size_t k = 0; k < wanted.names.size(); ++k) {
      const std::vector<std::size_t>& column = header.columns[k];
      const bool is_gap =
          k >= wanted.required && (column.empty() || marks_no_value(cells[column[0]]));
      numbers.push_back(is_gap ? NAN : reader.read(cells[column[0]], rows.line(), wanted.names[k]));
    }
  }
  reader.require_certainty();
  if (numbers.empty()) {
    throw InputError(
        {.file = path, .cause = "has a header but no rows", .remedy = "add a row per point"});
  }
  return at::tensor(numbers, at::kDouble).view({-1, std::ssize(wanted.names)});
}

void write_csv(const Path& path, const std::vector<std::string>& header, const Tensor& rows) {
  require_shape(rows, {any_extent, std::ssize(header)}, "rows");
  std::vector<std::string> titles(header.size());
  std::ranges::transform(header, titles.begin(), as_text_cell);
  std::string text = join(titles, ",") + '\n';
  const Tensor host = rows.to(at::kCPU, at::kDouble);
  const auto cells = host.accessor<double, 2>();
  for (int64_t row = 0; row < cells.size(0); ++row) {
    for (int64_t column = 0; column < cells.size(1); ++column) {
      std::format_to(std::back_inserter(text), "{}{}", cells[row][column],
                     column + 1 < cells.size(1) ? ',' : '\n');
    }
  }
  write_text(path, text);
}

}  // namespace residua
