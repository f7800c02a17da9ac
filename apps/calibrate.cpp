#include "jobs/calibration/calibrate.hpp"

#include <iostream>

#include "apps/calibration_report.hpp"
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
  const std::string examples = std::format("cases {}:{} of {}", imported.cases.first,
                                           imported.cases.end(), line.text("truth"));

  Value json = calibration_json(fit, imported);
  json["seconds"] = clock.seconds();
  const bool is_json = line.has("json");
  // The result is shown even if its file turns out to have been edited.
  std::cout << (is_json ? to_json(json) + '\n' : calibration_report(fit, imported, examples))
            << std::flush;
  write_text(file.temporary(), calibration_text(fit, examples));
  file.commit();
  if (!is_json) std::cout << "Wrote " << line.text("out") << '\n' << std::flush;
  for (const std::string& warning : warnings_of(fit)) std::cerr << "warning: " << warning << '\n';
  if (fit.verdict != CalibrationVerdict::wrong) return 0;
  std::cerr << "error: " << wrong_equation_message << '\n';
  return 1;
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
