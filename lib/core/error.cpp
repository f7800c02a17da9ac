#include "core/error.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

namespace residua {
namespace {

std::string message(const Fault& fault) {
  std::string text;
  if (!fault.file.empty()) text += fault.file + ": ";
  if (!fault.place.empty()) text += fault.place + ": ";
  text += fault.cause;
  if (!fault.remedy.empty()) text += "\n  fix: " + fault.remedy;
  return text;
}

std::string message(const Stop& stop) {
  std::string text = std::format("{} stopped at step {}: {}", stop.solver, stop.step, stop.reason);
  if (!std::isnan(stop.residual)) text += std::format(" (residual {:.3g})", stop.residual);
  if (!stop.remedy.empty()) text += "\n  fix: " + stop.remedy;
  return text;
}

/// The Levenshtein distance, ignoring letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

InputError::InputError(Fault fault) : runtime_error(message(fault)), fault_(std::move(fault)) {}

SolveFailure::SolveFailure(Stop stop) : runtime_error(message(stop)), stop_(std::move(stop)) {}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "remove it";
  const auto distance = [&](const std::string& other) { return edit_distance(name, other); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= (name.size() + 2) / 3 && distance(nearest) < name.size()) {
    return "did you mean `" + nearest + "`?";
  }
  return "use one of: " + join(known);
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

}  // namespace residua
