#include "core/error.hpp"

#include <cmath>
#include <format>
#include <utility>

#include "core/unknown_names.hpp"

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

}  // namespace

InputError::InputError(Fault fault) : runtime_error(message(fault)), fault_(std::move(fault)) {}

SolveFailure::SolveFailure(Stop stop) : runtime_error(message(stop)), stop_(std::move(stop)) {}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "remove it";
  if (const auto nearest = nearest_name(name, known)) return "did you mean `" + *nearest + "`?";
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
