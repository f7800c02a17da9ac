#include "analysis/report/table.hpp"
#include "apps/check.hpp"
#include "apps/progress_display.hpp"
#include "apps/rank_report.hpp"
#include "apps/truth_flags.hpp"
#include "jobs/ranking/equation_check.hpp"
#include "jobs/ranking/library_file.hpp"

namespace residua {
namespace {

constexpr int64_t most_trials = 5;

void describe_layout(const LibraryFile& library, Findings& found) {
  const std::vector<std::string> description = library.family().description();
  found.add_line("physics", describe(library.settings().at("physics")));
  for (const std::string& line : description) found.add_line("", line);
  found.add_line("cases", std::to_string(library.all_cases().count));
  found.add_line("models", std::format("{}: {}", library.candidate_names().size(),
                                       join(library.candidate_names())));
  const CaseArray& model = library.candidate_arrays().front();
  found.add_line("predictions", describe(model.shape()) + " as " + describe_axes(model.axes()));

  Value inputs = Value::Table{};
  for (const CaseArray& input : library.input_arrays()) {
    const std::string name = Path(input.dataset()).filename();
    found.add_line(inputs.as<Value::Table>().empty() ? "inputs" : "",
                   input.axes().empty() ? name + ", one value for all cases"
                                        : std::format("{} {} as {}", name, describe(input.shape()),
                                                      describe_axes(input.axes())));
    inputs[name] = Value::array_of(input.shape());
  }
  const std::vector<std::string>& coordinates = library.checked_coordinates();
  found.add_line("coordinates",
                 coordinates.empty() ? "none given" : "as declared: " + join(coordinates));
  const char* frames = library.compares_trajectories() ? "the trajectory" : "the final frame";
  found.add_line("compared on",
                 std::format("{} of shape {}", library.has_time() ? frames : "the field",
                             describe(library.family().task_shape())));
  found.add_line("confidence", library.family().certifiable()
                                   ? "--certify proves the order of pairs; --refine estimates it"
                                   : "--refine; this physics has no certificate");
  for (const std::string& note : library.notes()) found.add_line("note", note);

  found.json = Value::Table{{"kind", "library"},
                            {"physics", library.settings().at("physics")},
                            {"settings", library.settings()},
                            {"description", Value::array_of(description)},
                            {"cases", library.all_cases().count},
                            {"candidate_names", Value::array_of(library.candidate_names())},
                            {"axes", Value::array_of(library.prediction_axes())},
                            {"prediction_shape", Value::array_of(library.prediction_shape().vec())},
                            {"task_shape", Value::array_of(library.family().task_shape())},
                            {"inputs", inputs},
                            {"coordinates", Value::array_of(coordinates)},
                            {"certifiable", library.family().certifiable()},
                            {"notes", Value::array_of(library.notes())}};
}

/// Reads every number, which also finds a damaged chunk.
void scan_cases(const LibraryFile& library, Findings& found) {
  const int64_t cases = library.all_cases().count;
  std::map<std::string, std::vector<int64_t>> non_finite;
  std::vector<int64_t> unrankable;
  ProgressDisplay display("check");
  for (int64_t index = 0; index < cases; ++index) {
    const LibraryCase read = library.read(index);
    for (const std::string& dataset : read.non_finite) non_finite[dataset].push_back(index);
    if (!read.has_finite_inputs || read.usable.empty()) unrankable.push_back(index);
    display.update(static_cast<double>(index + 1) / static_cast<double>(cases), "");
  }

  found.json["non_finite"] = Value::Table{};
  if (non_finite.empty()) found.add_line("values", "all finite");
  for (const auto& [dataset, where] : non_finite) {
    found.add_line(
        "warning",
        std::format("{} holds NaN or infinity in {}{}", dataset, describe_cases(where),
                    dataset.starts_with("/inputs/") ? "" : ", and will be set aside there"));
    found.json["non_finite"][dataset] = Value::array_of(where);
  }
  if (unrankable.empty()) return;
  found.failure = std::format(
      "{}: {} cannot be ranked, for NaN or infinity in an input or in every model\n"
      "  fix: mend these values, or leave those cases out",
      library.path().string(), describe_cases(unrankable));
}

void test_truth(const LibraryFile& library, const TrueSolutions& truth, double tolerance,
                Findings& found) {
  const std::vector<EquationTrial> trials = try_equation(library, truth, most_trials);
  if (trials.empty()) {
    throw truth.error("no row is finite and belongs to a case with finite inputs",
                      "store at least one true solution");
  }
  Table table{.title = "Relative L2 distance from the known solution",
              .header = {"case", "declared equation", "nearest model"}};
  if (truth.assumes_leading_cases()) {
    table.notes.push_back(
        std::format("The {} known solutions are taken as the library's first cases; an "
                    "array `cases` beside them may say otherwise.",
                    truth.cases().size()));
  }
  Value::Array rows;
  std::vector<int64_t> missed;
  std::vector<int64_t> outdone;
  for (const EquationTrial& trial : trials) {
    table.rows.push_back({trial.index,
                          {trial.mismatch, Digits::scientific},
                          {trial.best_model, Digits::scientific}});
    rows.emplace_back(Value::Table{
        {"case", trial.index}, {"mismatch", trial.mismatch}, {"best_model", trial.best_model}});
    if (!trial.failure.empty())
      table.notes.push_back(std::format("Case {}: {}", trial.index, trial.failure));
    if (!(trial.mismatch <= tolerance)) missed.push_back(trial.index);
    if (trial.best_model < trial.mismatch) outdone.push_back(trial.index);
  }
  if (missed.empty()) {
    table.notes.push_back(std::format(
        "The known solutions agree with the declared equation, to within {:g}.", tolerance));
  }
  if (!outdone.empty()) {
    table.notes.push_back(
        std::format("In {} a model is nearer to the known solution than the declared "
                    "equation's own solution is, so the ranking cannot resolve errors that small.",
                    describe_cases(outdone)));
  }
  found.text += "\n" + to_text(table);
  found.json["truth"] =
      Value::Table{{"agrees", missed.empty()}, {"tolerance", tolerance}, {"trials", rows}};
  if (missed.empty()) return;
  found.failure = std::format(
      "{}: in {} the known solution differs from that of the equation declared in {} by more than "
      "{:g}\n"
      "  fix: check the viscosity or other coefficients, `duration`, the lengths, the units and "
      "the order of cases; if only the grid is coarse, raise --tolerance",
      truth.path().string(), describe_cases(missed), library.path().string(), tolerance);
}

}  // namespace

Findings check_library(const CommandLine& line) {
  if (line.has("tolerance") && !line.has("truth")) {
    throw InputError({.place = "--tolerance",
                      .cause = "has no solutions to apply to",
                      .remedy = "add --truth FILE"});
  }
  const double tolerance = Settings(line.overrides()).number("tolerance", 0.01, positive);
  const LibraryFile library(line.operand());
  library.check_inputs();
  Findings found{.text = line.operand() + ": a library\n"};
  describe_layout(library, found);
  scan_cases(library, found);
  if (const auto truth = chosen_truth(line, library)) test_truth(library, *truth, tolerance, found);
  return found;
}

}  // namespace residua
