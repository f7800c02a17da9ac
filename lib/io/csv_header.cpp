#include "io/csv_header.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "io/bytes.hpp"

namespace residua {
namespace {

/// In order of preference. A lone column takes the first, so that its commas are decimal ones.
constexpr std::string_view separators = ";,\t| ";
constexpr int max_title_rows = 100;
/// COMSOL writes a parameter's value with five digits.
constexpr double stamp_rounding = 1e-4;

using Columns = std::vector<std::size_t>;

bool is_among(const std::vector<std::string>& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

/// A row taken as the header, and for each name the columns that bear it.
class HeaderMatch {
 public:
  HeaderMatch(const CsvRows& rows, const ColumnRequest& request)
      : request_(&request),
        header_{.rows = rows, .titles = titles_of(rows), .names = request.axes} {
    std::vector<std::string>& names = header_.names;
    names.insert(names.end(), request.fields.begin(), request.fields.end());
    for (const ColumnTitle& title : header_.titles) {
      if (request.accepts && !is_among(names, title.name) && request.accepts(title.name)) {
        names.push_back(title.name);
      }
    }
    has_timed_titles_ =
        is_among(request.axes, "t") && std::ranges::any_of(header_.titles, is_timed);
    for (std::size_t k = 0; k < names.size(); ++k) matches_.push_back(columns_named(k));
  }

  /// Greater is better.
  std::tuple<std::size_t, bool, bool> fit() const {
    // A title may mention more of the optional names than the header has.
    const std::size_t count =
        found(0, required()) + std::min<std::size_t>(found(required(), matches_.size()), 1);
    return {count, count > 0 && header_.rows.separator() != ' ', count > 0 && precedes_numbers()};
  }

  CsvHeader checked(const Path& path, const std::string& remedy) && {
    path_ = path;
    for (std::size_t k = 0; k < required(); ++k) {
      if (found(k, k + 1) == 0) throw error("no column is named `" + name(k) + "`", remedy);
    }
    if (required() < matches_.size() && found(required(), matches_.size()) == 0) {
      throw error("no column is named `" + join(request_->fields, "` or `") + "`", remedy);
    }
    list_unused();
    for (std::size_t k = 0; k < matches_.size(); ++k) keep_requested_parameters(k);
    for (const std::optional<double> time : times()) header_.frames.push_back(frame_at(time));
    return std::move(header_);
  }

 private:
  static bool is_timed(const ColumnTitle& title) { return title.taken_at.contains("t"); }

  const std::string& name(std::size_t k) const { return header_.names[k]; }
  std::size_t required() const {
    return request_->axes.size() + (request_->allows_gaps ? 0 : request_->fields.size());
  }
  bool is_in_titles(std::size_t k) const {
    return name(k) == "t" && has_timed_titles_ && matches_[k].empty();
  }

  /// How many of the names from `first` to before `last` it has.
  std::size_t found(std::size_t first, std::size_t last) const {
    std::size_t count = 0;
    for (std::size_t k = first; k < last; ++k) count += !matches_[k].empty() || is_in_titles(k);
    return count;
  }

  Columns columns_where(const auto& fits) const {
    Columns columns(header_.titles.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::erase_if(columns, [&](std::size_t c) { return !fits(header_.titles[c]); });
    return columns;
  }

  Columns columns_named(std::size_t k) const {
    const bool is_axis = k < request_->axes.size();
    const auto named = [&](const auto& fits) {
      return columns_where(
          [&](const ColumnTitle& title) { return !(is_axis && title.has_stamp()) && fits(title); });
    };
    Columns columns = named([&](const ColumnTitle& title) { return title.name == name(k); });
    // Letter case counts only where it tells names apart. "T (K)" is never the time.
    if (columns.empty()) {
      columns = named([&](const ColumnTitle& title) {
        if (is_among(header_.names, title.name)) return false;
        if (name(k) != "t") return boost::iequals(title.name, name(k));
        return title.text == "T" && !has_timed_titles_;
      });
    }
    if (columns.empty() && name(k) == "t") {
      columns = named([](const ColumnTitle& title) { return boost::iequals(title.name, "time"); });
    }
    // Beside "u", "u (fit)" is something else.
    const auto is_bare = [&](std::size_t c) { return header_.titles[c].is_bare(); };
    if (std::ranges::any_of(columns, is_bare)) std::erase_if(columns, std::not_fn(is_bare));
    return columns;
  }

  /// Whether the next row starts data: a title can mention every name too.
  bool precedes_numbers() const {
    CsvRows next = header_.rows;
    if (!next.advance()) return false;
    const auto has_number = [&](const Columns& columns) {
      return columns.empty() || (columns[0] < next.cells().size() &&
                                 next.cells()[columns[0]].find_first_of("+-.0123456789") == 0);
    };
    return std::all_of(matches_.begin(), matches_.begin() + request_->axes.size(), has_number);
  }

  void list_unused() {
    std::set<std::size_t> used;
    for (const Columns& columns : matches_) used.insert(columns.begin(), columns.end());
    std::set<std::string> listed = {""};
    for (std::size_t c = 0; c < header_.titles.size(); ++c) {
      const std::string& head = header_.titles[c].head;
      if (!used.contains(c) && listed.insert(head).second) header_.unused.push_back(head);
    }
  }

  /// Of a sweep's columns, those at the request's own parameters.
  void keep_requested_parameters(std::size_t k) {
    for (const auto& [parameter, value] : request_->parameters) {
      const auto differs = [&](std::size_t c) {
        const auto& stated = header_.titles[c].taken_at;
        return stated.contains(parameter) &&
               std::abs(stated.at(parameter) - value) > stamp_rounding * std::abs(value);
      };
      if (std::erase_if(matches_[k], differs) == 0 || !matches_[k].empty()) continue;
      throw error(std::format("the problem has {} = {:g}, but no column of `{}` has", parameter,
                              value, name(k)),
                  "export the solution at that value, or correct [parameters]");
    }
  }

  std::vector<std::optional<double>> times() const {
    const auto t = std::ranges::find(header_.names, "t") - header_.names.begin();
    if (!has_timed_titles_ || !is_in_titles(t)) return {std::nullopt};
    std::set<double> times;
    const auto add = [&](const Columns& columns) {
      for (const std::size_t c : columns) {
        if (is_timed(header_.titles[c])) times.insert(header_.titles[c].taken_at.at("t"));
      }
    };
    std::ranges::for_each(matches_, add);
    if (times.empty()) add(columns_where(is_timed));
    return {times.begin(), times.end()};
  }

  CsvFrame frame_at(std::optional<double> time) const {
    const std::string when = time ? std::format(" at t={}", *time) : "";
    CsvFrame frame{.time = time};
    for (std::size_t k = 0; k < matches_.size(); ++k) {
      Columns columns = matches_[k];
      std::erase_if(columns, [&](std::size_t c) {
        const ColumnTitle& title = header_.titles[c];
        return time && is_timed(title) && title.taken_at.at("t") != *time;
      });
      if (columns.size() > 1) {
        throw error(std::format("several columns are named `{}`{}", name(k), when),
                    header_.titles[columns[0]].has_stamp()
                        ? "export one solution, or give what follows @ in [parameters] or [domain]"
                        : "keep one of them, and rename the others");
      }
      if (columns.empty() && k < required() && !is_in_titles(k)) {
        throw error(std::format("no column is named `{}`{}", name(k), when),
                    "export every field at the same times");
      }
      frame.columns.push_back(columns.empty() ? std::nullopt : std::optional(columns[0]));
    }
    return frame;
  }

  InputError error(const std::string& cause, const std::string& remedy) const {
    std::vector<std::string> texts(header_.titles.size());
    std::ranges::transform(header_.titles, texts.begin(), &ColumnTitle::text);
    return InputError({.file = path_,
                       .place = std::format("line {}", header_.rows.line()),
                       .cause = std::format("{} in \"{}\"", cause, printable(join(texts, " | "))),
                       .remedy = remedy});
  }

  const ColumnRequest* request_;
  CsvHeader header_;
  std::vector<Columns> matches_;
  bool has_timed_titles_ = false;
  Path path_;
};

std::string naming_remedy(const ColumnRequest& request) {
  std::string remedy = "head the columns with the names " + join(request.axes);
  if (request.fields.empty()) return remedy;
  if (request.axes.empty())
    return "head the columns with their names, such as " + join(request.fields);
  return remedy + (request.allows_gaps ? ", and any of " : ", ") + join(request.fields);
}

}  // namespace

CsvHeader read_csv_header(const Path& path, std::string_view text, const ColumnRequest& request) {
  std::optional<HeaderMatch> best;
  std::tuple<std::size_t, bool, bool> best_fit;
  for (const char separator : separators) {
    CsvRows rows(text, separator);
    for (int row = 0; row <= max_title_rows && rows.advance(); ++row) {
      HeaderMatch match(rows, request);
      if (const auto fit = match.fit(); !best || fit > best_fit) {
        best = std::move(match);
        best_fit = fit;
      }
    }
  }
  const std::string remedy = naming_remedy(request);
  if (!best) throw InputError({.file = path, .cause = "is empty", .remedy = remedy});
  return std::move(*best).checked(path, remedy);
}

}  // namespace residua
