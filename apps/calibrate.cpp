#include "jobs/calibration/calibrate.hpp"

#include <algorithm>
#include <iostream>

#include "apps/check.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/library_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/json.hpp"
#include "jobs/calibration/calibration_file.hpp"
#include "jobs/import/import_examples.hpp"
#include "solvers/petsc/runtime.hpp"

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
      {"notes", Value::array_of(imported.notes)}};
}

std::string calibration_report(const CalibrationFit& fit, const std::string& examples,
                               const std::vector<std::string>& notes) {
  Findings found;
  found.add_line("physics", fit.calibration.physics);
  found.add_line("examples", examples);
  for (const std::string& note : notes) found.add_line("note", note);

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

void warn_of_fit(const CalibrationFit& fit) {
  for (const CalibratedValue& each : fit.values) {
    if (each.status != CalibratedValue::Status::corrected) continue;
    std::cerr << std::format(
        "warning: {0} is now {1}, although {2}: the examples contradict that. To keep it, add "
        "--fix {0}\n",
        each.name, describe(each.value), each.remark);
  }
  if (fit.verdict != CalibrationVerdict::wrong) return;
  std::cerr << "error: the equation does not fit the examples\n"
               "  fix: check the physics, which array is which input, the order of axes, fields "
               "and cases, and that any input which varies in space, such as a forcing, is given\n";
}

int run_calibrate(const CommandLine& line) {
  const Runtime runtime({}, Runtime::Copies::allowed);
  const Stopwatch clock;
  take_hardware(line);
  const ImportRequest request = examples_request(line);
  PlainOutput file(chosen_output(line, "calibration",
                                 {request.inputs, request.models[0].file, request.problem_file}));

  ImportedExamples imported = import_examples(request);
  imported.examples.fixed = line.texts("fix");
  CalibrationFit fit = calibrate(
      imported.examples, ProgressDisplay("calibrate", ProgressDisplay::End::at_the_latest).sink());
  for (auto& [name, conversion] : fit.calibration.inputs) {
    if (request.input_arrays.contains(name)) conversion.array = request.input_arrays.at(name);
  }
  if (const int64_t left = imported.cases.count - std::ssize(fit.examples); left > 0) {
    imported.notes.push_back(
        std::format("{} of them hold NaN or infinity, and are left out", left));
  }
  const std::string examples = std::format("cases {}:{} of {}", imported.cases.first,
                                           imported.cases.end(), line.text("truth"));

  Value json = calibration_json(fit, imported);
  json["seconds"] = clock.seconds();
  const bool is_json = line.has("json");
  // The result is shown even if its file turns out to have been edited.
  std::cout << (is_json ? to_json(json) + '\n' : calibration_report(fit, examples, imported.notes))
            << std::flush;
  write_text(file.temporary(), calibration_text(fit, examples));
  file.commit();
  if (!is_json) std::cout << "Wrote " << line.text("out") << '\n' << std::flush;
  warn_of_fit(fit);
  return fit.verdict == CalibrationVerdict::wrong ? 1 : 0;
}

}  // namespace

Command calibrate_command() {
  Flag set = set_flag;
  set.help =
      "what you know, as length=2 or inputs.viscosity=0.01: kept unless the examples "
      "contradict it; repeatable";
  return {
      .name = "calibrate",
      .summary = "Fit what a data set leaves unsaid to solved examples, for `library`.",
      .operand = "PHYSICS|PROBLEM",
      .flags = {{.name = "inputs",
                 .value = "FILE",
                 .help = "the cases, as for `library`",
                 .required = true},
                {.name = "truth",
                 .value = "FILE[:ARRAY]",
                 .help = "their solutions, stored like the models' predictions",
                 .required = true},
                {.name = "out", .value = "FILE", .help = "the result (TOML)", .required = true},
                {.name = "cases",
                 .value = "FIRST:END",
                 .help = "these cases of the inputs, or all (default: the first ten)"},
                input_flag,
                set,
                {.name = "fix",
                 .value = "NAME",
                 .help = "keep this value in any case, as duration or solution.scale; repeatable",
                 .repeatable = true},
                {.name = "axes",
                 .value = "[NAME=]AXES",
                 .help = "the stored order, as case,field,x,time, of the truth or inputs.initial",
                 .repeatable = true},
                {.name = "initial-frame",
                 .value = "K",
                 .help = "the frame of the truth that stands for `initial` (default 0), or none"},
                force_flag,
                scale_flag,
                threads_flag,
                json_flag},
      .example =
          "residua calibrate darcy --inputs train.npz --input diffusion=x --truth train.npz:y "
          "--out calibration.toml",
      .run = run_calibrate};
}

}  // namespace residua
