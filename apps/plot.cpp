#include <algorithm>
#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/file_names.hpp"
#include "io/json.hpp"
#include "jobs/figures/figure_scripts.hpp"
#include "jobs/figures/shown_solutions.hpp"
#include "jobs/training/run_file.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

/// What the script draws beside the result itself.
struct Shown {
  std::optional<GridSolution> solution{};
  std::optional<GridSolution> reference{};
};

std::string format_of(const Path& out) {
  for (const std::string_view extension : {".png", ".pdf", ".svg"}) {
    if (has_extension(out, {extension})) return std::string(extension.substr(1));
  }
  throw InputError({.file = out,
                    .cause = "the name does not tell the format",
                    .remedy = "end it in .png, .pdf or .svg"});
}

/// The kind of a result that can be drawn.
std::string kind_of(const Hdf5Reader& result) {
  std::string kind = Settings(result.attributes()).text("kind", "");
  for (const char* drawn : {"training", "reference", "prediction", "ranking"}) {
    if (kind == drawn) return kind;
  }
  throw InputError({.file = result.path(),
                    .cause = "holds a " + kind + " result, which has no figure",
                    .remedy = "name the result of train, predict, reference PROBLEM or rank"});
}

void require_fields(const CommandLine& line, const std::vector<std::string>& fields) {
  for (const std::string& name : line.texts("field")) {
    if (std::ranges::count(fields, name) > 0) continue;
    throw InputError({.place = "--field",
                      .cause = "`" + name + "` is not a field of " + line.operand(),
                      .remedy = suggest(name, fields)});
  }
}

/// The run's reference, or nothing if it cannot be had: the figure is drawn without it.
std::optional<GridSolution> own_reference(const Hdf5Reader& run) {
  if (!run.has_dataset("rel_l2")) return std::nullopt;
  const Runtime runtime({}, Runtime::Copies::allowed);
  ProgressDisplay display("reference");
  const auto without = [&](const std::exception& failure) {
    display.note(std::string("note: drawn without its reference: ") + failure.what());
    return std::nullopt;
  };
  try {
    return reference_of_run(run, display.sink());
  } catch (const InputError& failure) {
    return without(failure);
  } catch (const SolveFailure& failure) {
    return without(failure);
  }
}

Shown shown_of_run(const CommandLine& line, const Hdf5Reader& run) {
  if (read_summary(run).diverged) {
    std::cerr << "note: this run diverged, so only its history is drawn\n";
    return {};
  }
  using Which = TrainedModel::Which;
  const TrainedModel model = read_trained_model(
      run.path(), line.has("averaged") ? Which::averaged : Which::last, take_hardware(line));
  const Problem& problem = model.problem();
  require_fields(line, problem.fields);
  Shown shown{.reference = line.has("reference") ? read_fields(line.text("reference"), problem)
                                                 : own_reference(run)};
  if (shown.reference) print_notes(shown.reference->notes);
  GridSolution grid;
  for (const Tensor& axis : grid_coordinates(problem)) {
    grid.coordinates.push_back({problem.axes[grid.coordinates.size()].name, axis});
  }
  grid = at_shown_times(shown.reference.value_or(grid), model);
  if (shown.reference) shown.reference = grid;
  shown.solution = predict(model, grid);
  return shown;
}

Shown shown_of_solution(const CommandLine& line, const Hdf5Reader& result) {
  const Problem problem = read_problem(Settings(stored_settings(result)));
  require_fields(line, problem.fields);
  if (!line.has("reference")) return {};
  GridSolution reference = read_fields(line.text("reference"), problem);
  print_notes(reference.notes);
  GridSolution own = read_locations(result, names_of(problem.axes), problem.fields);
  const bool lists_points = own.is_scattered;
  if (lists_points) own = read_fields(result.path(), problem);  // In the reference's order.
  const auto is_shared = [](const Tensor& ours, const Tensor& theirs) {
    return ours.sizes() == theirs.sizes() &&
           ours.allclose(theirs, 0, 1e-6 * ours.abs().max().item<double>());
  };
  if (own.is_scattered != reference.is_scattered ||
      !std::ranges::equal(values_of(own.coordinates), values_of(reference.coordinates),
                          is_shared)) {
    throw InputError({.file = line.text("reference"),
                      .cause = "is not on the grid of " + line.operand(),
                      .remedy = "predict --on this reference, or plot the run itself"});
  }
  return {.solution = lists_points ? std::optional(own) : std::nullopt,
          .reference = std::move(reference)};
}

Shown shown_of(const CommandLine& line, const Hdf5Reader& result, const std::string& kind) {
  const auto refuse = [&](const std::string& flag) {
    if (!line.has(flag)) return;
    throw InputError({.place = "--" + flag,
                      .cause = std::format("does not apply to a {} result", kind),
                      .remedy = "remove it"});
  };
  if (kind == "training") return shown_of_run(line, result);
  refuse("averaged");
  if (kind != "ranking") return shown_of_solution(line, result);
  refuse("field");
  refuse("reference");
  return {};
}

int plot(const CommandLine& line) {
  const Path input = line.operand();
  const Hdf5Reader result = open_result(input, "");
  const std::string kind = kind_of(result);
  const Path out = line.text("out", Path(input).replace_extension(".png"));
  const std::string format = format_of(out);
  PlainOutput figure({.path = out,
                      .kind = "figure",
                      .is_forced = line.has("force"),
                      .inputs = {input, line.text("reference")}});
  const FigureScripts scripts;

  const Shown shown = shown_of(line, result, kind);
  std::vector<std::string> arguments{"--result=" + input.string(), "--format=" + format,
                                     "--out=" + figure.temporary().string()};
  for (const std::string& field : line.texts("field")) arguments.push_back("--field=" + field);
  // Never committed, so both go when the figure is done.
  const AtomicFile solution_file(out);
  const AtomicFile reference_file(out);
  const auto hand_over = [&](const std::string& name, const std::optional<GridSolution>& solution,
                             const AtomicFile& file) {
    if (!solution) return;
    write_solution(file.temporary(), {.kind = name}, *solution);
    arguments.push_back(std::format("--{}={}", name, file.temporary().string()));
  };
  hand_over("prediction", shown.solution, solution_file);
  hand_over("reference", shown.reference, reference_file);
  if (const std::string notes = scripts.run("plot.py", arguments); !notes.empty()) {
    std::cerr << notes << '\n';
  }
  figure.commit();

  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"kind", kind},
                                      {"reference", shown.reference.has_value()},
                                      {"out", out.string()}})
              << '\n';
  } else {
    std::cout << "wrote " << out.string() << '\n';
  }
  return 0;
}

}  // namespace

Command plot_command() {
  return {.name = "plot",
          .summary = "Draw a training run, a reference, a prediction or a ranking.",
          .operand = "FILE",
          .flags = {{.name = "out",
                     .value = "IMAGE",
                     .help = "the figure, as .png, .pdf or .svg (default: FILE with .png)"},
                    {.name = "reference",
                     .value = "FILE",
                     .help = "an HDF5 or CSV solution to compare with (default: a run's own)"},
                    {.name = "field",
                     .value = "NAME",
                     .help = "draw this field and not all; repeatable",
                     .repeatable = true},
                    {.name = "averaged", .help = "use a run's averaged parameters"},
                    force_flag,
                    device_flag,
                    threads_flag,
                    json_flag},
          .example = "residua plot run.h5 --out run.png",
          .run = plot};
}

}  // namespace residua
