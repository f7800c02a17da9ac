#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/file_names.hpp"
#include "io/json.hpp"
#include "jobs/figures/domain_scene.hpp"
#include "jobs/figures/figure_scripts.hpp"
#include "jobs/figures/shown_solutions.hpp"
#include "jobs/figures/solution_scene.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/run_file.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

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

FigureRequest request_of(const CommandLine& line) {
  return {.fields = line.texts("field"),
          .at = line.texts("at"),
          .cuts = line.texts("cut"),
          .streamlines =
              line.has("streamlines") ? std::optional(line.text("streamlines")) : std::nullopt,
          .residuals = line.has("residual")};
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

/// The solution that --reference names, if any.
std::optional<Comparison> named_reference(const CommandLine& line,
                                          const ContinuousSolution& solution) {
  if (!line.has("reference")) return std::nullopt;
  const GridSolution stored = read_fields(line.text("reference"), solution.problem());
  print_notes(stored.notes);
  return Comparison{stored, ContinuousSolution::between_points(solution.settings(), stored)};
}

Scene scene_of_run(const CommandLine& line, const Hdf5Reader& run) {
  if (read_summary(run).diverged) {
    return {.axes = names_of(read_problem(Settings(stored_settings(run))).axes),
            .notes = {"this run diverged, so only its history is drawn"}};
  }
  using Which = TrainedModel::Which;
  const ContinuousSolution solution(read_trained_model(
      run.path(), line.has("averaged") ? Which::averaged : Which::last, take_hardware(line)));
  check_request(solution, request_of(line));
  std::optional<Comparison> reference = named_reference(line, solution);
  if (const auto own = reference ? std::nullopt : own_reference(run)) {
    print_notes(own->notes);
    reference = {*own, ContinuousSolution::of_reference(solution.settings(), *own)};
  }
  return scene_of(solution, request_of(line), reference);
}

/// Its stored values, unless it has values between them and the figure needs those.
Scene scene_of_reference(const CommandLine& line, const Hdf5Reader& result) {
  const FigureRequest request = request_of(line);
  const Value settings = stored_settings(result);
  const Problem problem = read_problem(Settings(settings));
  if (problem.geometry || !request.needs_only(problem.fields) || !request.at.empty()) {
    take_hardware(line);
    const GridSolution stored = read_hdf5_solution(result, problem);
    if (const auto solution = ContinuousSolution::of_reference(settings, stored)) {
      return scene_of(*solution, request, named_reference(line, *solution));
    }
  }
  return scene_of_stored(result, request, line.text("reference"));
}

/// `result` is absent for a problem.
Scene chosen_scene(const CommandLine& line, const std::optional<Hdf5Reader>& result,
                   const std::string& kind) {
  const auto refuse = [&](std::initializer_list<std::string> flags) {
    for (const std::string& flag : flags) {
      if (!line.has(flag)) continue;
      throw InputError(
          {.place = "--" + flag,
           .cause = std::format("does not apply to a {}{}", kind, result ? " result" : ""),
           .remedy = "remove it"});
    }
  };
  if (result) refuse({"set", "scale"});
  if (kind == "training") return scene_of_run(line, *result);
  refuse({"averaged"});
  if (kind == "reference") return scene_of_reference(line, *result);
  if (kind == "prediction") {
    return scene_of_stored(*result, request_of(line), line.text("reference"));
  }
  refuse({"field", "reference", "at", "cut", "streamlines", "residual"});
  return result ? Scene() : scene_of_domain(read_problem(Settings(chosen_problem(line))));
}

/// A file that ends in .toml, or the name of a shipped problem.
bool names_a_problem(const Path& given) {
  return has_extension(given, {".toml"}) || (!given.has_extension() && !exists(given));
}

int plot(const CommandLine& line) {
  const Path given = line.operand();
  const Path input = names_a_problem(given) ? find_problem(line.operand()) : given;
  std::optional<Hdf5Reader> result;
  if (!names_a_problem(given)) result.emplace(open_result(input, ""));
  const std::string kind = result ? kind_of(*result) : "problem";
  const Path out = line.text("out", Path(given).replace_extension(".png"));
  const std::string format = format_of(out);
  PlainOutput figure({.path = out,
                      .kind = "figure",
                      .is_forced = line.has("force"),
                      .inputs = {input, line.text("reference")}});
  const FigureScripts scripts;

  const Scene scene = chosen_scene(line, result, kind);
  print_notes(scene.notes);
  const AtomicFile scene_file(out);  // Never committed, so it goes when the figure is done.
  write_scene(scene_file.temporary(), scene);
  const std::string notes =
      scripts.run("plot.py", {std::format("--{}={}", result ? "result" : "problem", input.string()),
                              "--scene=" + scene_file.temporary().string(), "--format=" + format,
                              "--out=" + figure.temporary().string()});
  if (!notes.empty()) std::cerr << notes << '\n';
  figure.commit();

  if (line.has("json")) {
    std::cout << to_json(Value::Table{
                     {"kind", kind}, {"reference", scene.has_reference}, {"out", out.string()}})
              << '\n';
  } else {
    std::cout << "wrote " << out.string() << '\n';
  }
  return 0;
}

}  // namespace

Command plot_command() {
  return {
      .name = "plot",
      .summary = "Draw a training run, a reference, a prediction, a ranking or a problem's domain.",
      .operand = "FILE",
      .flags = {{.name = "out",
                 .value = "IMAGE",
                 .help = "the figure, as .png, .pdf or .svg (default: FILE with .png)"},
                {.name = "reference",
                 .value = "FILE",
                 .help = "an HDF5 or CSV solution to compare with (default: a run's own)"},
                {.name = "field",
                 .value = "EXPRESSION",
                 .help = "draw this, and not each field; repeatable",
                 .repeatable = true},
                {.name = "at",
                 .value = "AXIS=VALUES",
                 .help = "the times, slices or parameters to draw, as in t=0,0.5; repeatable",
                 .repeatable = true},
                {.name = "residual", .help = "add a map of each equation's residual"},
                {.name = "streamlines",
                 .value = "U,V",
                 .help = "add the streamlines of two expressions"},
                {.name = "cut",
                 .value = "X,Y:X,Y",
                 .help = "add the values along the line between two points; repeatable",
                 .repeatable = true},
                scale_flag,
                set_flag,
                {.name = "averaged", .help = "use a run's averaged parameters"},
                force_flag,
                device_flag,
                threads_flag,
                json_flag},
      .example = "residua plot run.h5 --out run.png",
      .run = plot};
}

}  // namespace residua
