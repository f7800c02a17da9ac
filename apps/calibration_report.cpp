#include "apps/calibration_report.hpp"

#include <algorithm>

#include "apps/check.hpp"

namespace residua {
namespace {

std::string as_percentage(double share) {
  if (share < 1e-5) return "<0.001%";
  return share < 0.99 ? std::format("{:.2g}%", 100 * share) : std::format("{:.0f}%", 100 * share);
}

std::string describe_conventions(const Value& conventions) {
  std::vector<std::string> words;
  for (const auto& [key, value] : conventions.as<Value::Table>()) {
    words.push_back(key == "refinement" ? "refinement " + describe(value) : describe(value));
  }
  return join(words);
}

std::string describe_verdict(const CalibrationFit& fit) {
  if (fit.verdict == CalibrationVerdict::good) return "The equation describes these data.";
  if (fit.verdict == CalibrationVerdict::rough) {
    return "The equation describes these data roughly, so a ranking will leave close models "
           "undecided. Inputs on a finer grid help where the grid is the cause.";
  }
  return std::format(
      "A misfit of {} is too large for this equation to be right. Do not rank by it.",
      as_percentage(fit.misfit));
}

std::vector<std::string> notes_of(const CalibrationFit& fit, const ImportedExamples& imported) {
  std::vector<std::string> notes = imported.notes;
  if (const int64_t left = imported.cases.count - std::ssize(fit.examples); left > 0) {
    notes.push_back(std::format("{} of them hold NaN or infinity, and are left out", left));
  }
  return notes;
}

}  // namespace

Value calibration_json(const CalibrationFit& fit, const ImportedExamples& imported) {
  Value values = Value::Table{};
  for (const CalibratedValue& each : fit.values) {
    values[each.name] = Value::Table{{"value", each.value},
                                     {"standard_error", each.standard_error},
                                     {"status", each.status_name()},
                                     {"remark", each.remark}};
  }
  Value::Array trials;
  for (const ConventionTrial& trial : fit.trials) {
    trials.push_back(trial.conventions);
    trials.back()["misfit"] = trial.misfit;
  }
  Value::Array cases;
  for (const int64_t index : fit.examples) cases.emplace_back(imported.cases.first + index);
  const Calibration& calibration = fit.calibration;
  return Value::Table{
      {"physics", calibration.physics},
      {"cases", cases},
      {"values", values},
      {"conventions_tried", trials},
      {"refinement", calibration.refinement ? Value(*calibration.refinement) : Value()},
      {"misfits", Value::array_of(fit.misfits)},
      {"misfit", fit.misfit},
      {"discrepancy", calibration.discrepancy.value()},
      {"verdict", std::array{"good", "rough", "wrong"}[static_cast<std::size_t>(fit.verdict)]},
      {"notes", Value::array_of(notes_of(fit, imported))}};
}

std::string calibration_report(const CalibrationFit& fit, const ImportedExamples& imported,
                               const std::string& examples) {
  Findings found;
  found.add_line("physics", fit.calibration.physics);
  found.add_line("examples", examples);
  for (const std::string& note : notes_of(fit, imported)) found.add_line("note", note);

  std::size_t width = 0;
  for (const CalibratedValue& each : fit.values) width = std::max(width, each.name.size());
  found.text += '\n';
  for (const CalibratedValue& each : fit.values) {
    const std::string value =
        each.value.is_number() ? std::format("{:.6g}", each.value.number()) : describe(each.value);
    found.text += std::format("  {:<{}}  {:<17}  {}\n", each.name, width, value, each.summary());
  }
  if (fit.trials.size() > 1) {
    found.text += "\n  misfit   conventions tried, each with its own fit\n";
    for (const ConventionTrial& trial : fit.trials) {
      found.text += std::format("  {:<8} {}\n", as_percentage(trial.misfit),
                                describe_conventions(trial.conventions));
    }
  }
  found.text += '\n';
  if (const std::optional<int64_t> refinement = fit.calibration.refinement) {
    found.add_line("refinement", std::format("{}: no finer grid fits clearly better", *refinement));
  }
  const auto [least, most] = std::ranges::minmax(fit.misfits);
  found.add_line("misfit",
                 std::format("{} RMS, from {} to {}, with each example left out of its own fit",
                             as_percentage(fit.misfit), as_percentage(least), as_percentage(most)));
  found.add_line("discrepancy",
                 as_percentage(fit.calibration.discrepancy.value()) +
                     " of the solution's norm, allowing for the spread between examples");
  found.add_line("verdict", describe_verdict(fit));
  return found.text;
}

std::vector<std::string> warnings_of(const CalibrationFit& fit) {
  std::vector<std::string> warnings;
  for (const CalibratedValue& each : fit.values) {
    if (each.status != CalibratedValue::Status::corrected) continue;
    warnings.push_back(std::format(
        "{0} is now {1}, although {2}: the examples contradict that. To keep it, add --fix {0}",
        each.name, describe(each.value), each.remark));
  }
  return warnings;
}

}  // namespace residua
