#include <iostream>

#include "apps/check.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/library_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/rank_report.hpp"
#include "io/json.hpp"
#include "jobs/import/import_library.hpp"
#include "jobs/ranking/library_file.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

Findings describe_outcome(const ImportRequest& request, const ImportOutcome& outcome) {
  const LibraryFile library(request.out);
  std::vector<std::string> notes = outcome.notes;
  notes.insert(notes.end(), library.notes().begin(), library.notes().end());
  const CaseArray& model = library.candidate_arrays().front();

  Findings found{
      .json = Value::Table{{"physics", request.physics},
                           {"settings", library.settings()},
                           {"cases", outcome.cases.count},
                           {"first_case", outcome.cases.first},
                           {"candidate_names", Value::array_of(library.candidate_names())},
                           {"axes", Value::array_of(library.prediction_axes())},
                           {"prediction_shape", Value::array_of(library.prediction_shape().vec())},
                           {"notes", Value::array_of(notes)}}};
  found.add_line("physics", request.physics);
  for (const std::string& line : library.family().description()) found.add_line("", line);
  found.add_line("cases", request.inputs.empty()
                              ? std::to_string(outcome.cases.count)
                              : std::format("{}:{} of {}", outcome.cases.first, outcome.cases.end(),
                                            request.inputs.string()));
  found.add_line("models", join(library.candidate_names()));
  found.add_line("predictions", describe(model.shape()) + " as " + describe_axes(model.axes()));
  if (const Value* discrepancy = library.settings().find("discrepancy")) {
    found.add_line("discrepancy",
                   std::format("{:.3g} of the solution's norm", discrepancy->number()));
  }
  for (const std::string& note : notes) found.add_line("note", note);
  found.text += "Wrote " + request.out.string();
  found.text += request.truth_out.empty() ? "\n" : " and " + request.truth_out.string() + "\n";
  return found;
}

int make_library(const CommandLine& line) {
  const Runtime runtime({}, Runtime::Copies::allowed);
  const Stopwatch clock;
  ImportRequest request = import_request(line);
  request.device = take_hardware(line);
  const ImportOutcome outcome = import_library(request, ProgressDisplay("library").sink());

  Findings found = describe_outcome(request, outcome);
  const std::vector<std::string> warnings = warnings_of(outcome.review);
  found.json["warnings"] = Value::array_of(warnings);
  found.json["seconds"] = clock.seconds();
  std::cout << (line.has("json") ? to_json(found.json) + '\n' : found.text) << std::flush;
  for (const std::string& warning : warnings) {
    std::cerr << std::format("warning: {}: {}\n", request.out.string(), warning);
  }
  return 0;
}

}  // namespace

Command library_command() {
  Flag set = set_flag;
  set.help = "an attribute, as duration=0.5, or one input for all cases, as inputs.k=1; repeatable";
  return {
      .name = "library",
      .summary = "Make a library to rank, from predictions, models or training results.",
      .operand = "PHYSICS|PROBLEM",
      .flags = {{.name = "inputs",
                 .value = "FILE",
                 .help = "the cases: HDF5, .npz or torch.save arrays, or a PDEBench file; a "
                         "PROBLEM may do without"},
                {.name = "model",
                 .value = "NAME=FILE",
                 .help = "predictions (FILE or FILE:ARRAY), TorchScript, which is run, a "
                         "PDEBench U-Net, or a result of `train`; repeatable",
                 .required = true,
                 .repeatable = true},
                {.name = "out", .value = "FILE", .help = "the library (HDF5)", .required = true},
                input_flag,
                {.name = "calibration",
                 .value = "FILE",
                 .help = "apply what `residua calibrate` has fitted"},
                set,
                {.name = "axes",
                 .value = "[NAME=]AXES",
                 .help = "the stored order, as case,field,x,time, of all models, one, or "
                         "inputs.initial",
                 .repeatable = true},
                {.name = "initial-frame",
                 .value = "[NAME=]K",
                 .help = "the frame that stands for `initial` (default 0), or none",
                 .repeatable = true},
                {.name = "final-frame", .help = "keep only each model's last frame"},
                {.name = "cases",
                 .value = "FIRST:END",
                 .help = "these cases of the inputs, or all (default; PDEBench: the held-out)"},
                {.name = "truth-out",
                 .value = "FILE",
                 .help = "write a PDEBench file's solutions apart, for `rank --truth`"},
                {.name = "batch", .value = "N", .help = "cases that a model is run on at once"},
                force_flag,
                scale_flag,
                device_flag,
                threads_flag,
                json_flag},
      .example =
          "residua library burgers --inputs inputs.npz --set length=1 --set duration=0.5 "
          "--model fno=fno.npy --model cno=cno.pt --out library.h5\n"
          "         residua library heat.toml --model a=run_a.h5 --model b=run_b.h5 --out "
          "library.h5",
      .run = make_library};
}

}  // namespace residua
