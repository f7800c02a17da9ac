#include <charconv>
#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/integral_report.hpp"
#include "apps/progress_display.hpp"
#include "equation/printer.hpp"
#include "io/json.hpp"
#include "jobs/prediction/prediction_file.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/training/run_file.hpp"

namespace residua {
namespace {

void require_sound_flags(const CommandLine& line) {
  if (line.has("on") && line.has("grid") && !line.text("on").starts_with('@')) {
    throw InputError({.cause = "both --on and --grid name the points", .remedy = "keep one"});
  }
  if (line.has("out")) return;
  if (!line.has("integrate") || line.has("on")) {
    throw InputError({.cause = "--out FILE is missing", .remedy = "see `residua predict --help`"});
  }
}

ContinuousSolution chosen_solution(const CommandLine& line, at::Device device) {
  const Hdf5Reader result = open_result(line.operand(), "");
  if (Settings(result.attributes()).text("kind", "") != "reference") {
    using Which = TrainedModel::Which;
    return ContinuousSolution(read_trained_model(
        line.operand(), line.has("averaged") ? Which::averaged : Which::last, device));
  }
  if (line.has("averaged")) {
    throw InputError(
        {.place = "--averaged", .cause = "does not apply to a reference", .remedy = "remove it"});
  }
  const Value settings = stored_settings(result);
  ContinuousSolution solution = continuous_reference(
      settings, read_hdf5_solution(result, read_problem(Settings(settings))), result.path());
  if (solution.is_interpolated()) print_notes({interpolation_note});
  return solution;
}

std::vector<int64_t> grid_counts(const CommandLine& line) {
  constexpr int64_t most = 10'000'000;
  std::vector<int64_t> counts;
  if (!line.has("grid")) return counts;
  for (const std::string& text : split_outside_brackets(line.text("grid"), ',')) {
    int64_t count = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, count).ptr != end || count < 2 || count > most) {
      throw InputError({.place = "--grid",
                        .cause = std::format("`{}` is not a count from 2 to {}", text, most),
                        .remedy = "write the points along each axis, as in 101 or 11,201"});
    }
    counts.push_back(count);
  }
  return counts;
}

Locations chosen_locations(const CommandLine& line, const ContinuousSolution& solution,
                           const QuantityReader& reader, const Slices& slices) {
  const Problem& problem = solution.problem();
  const std::string on = line.text("on");
  if (line.has("on") && !on.starts_with('@')) {
    return {.points = read_locations_with(on, problem, slices)};
  }
  const GridSolution grid = own_grid(solution, grid_counts(line), slices);
  if (line.has("on"))
    return side_locations(problem, grid, reader.sides(on.substr(1), "--on"), slices);
  const bool wants_mesh = solution_format(line.text("out")) == SolutionFormat::vtk;
  return wants_mesh && spans_a_shape(problem, slices) ? mesh_locations(problem, grid)
                                                      : Locations{.points = grid};
}

/// With the times and parameters of the grid that was asked for, at which integrals are taken.
Slices with_frames(Slices slices, const CommandLine& line, const ContinuousSolution& solution,
                   const GridSolution& points) {
  if (!line.has("grid") && (!line.has("on") || points.is_scattered)) return slices;
  for (std::size_t a = 0; a < points.coordinates.size(); ++a) {
    if (is_integrated_along(solution.problem(), a)) continue;
    slices[points.coordinates[a].name] = read_back(distinct_values(points.coordinates[a].values));
  }
  return slices;
}

void warn_of(const PredictionCounts& counts, const CommandLine& line) {
  if (counts.extrapolated > 0) {
    std::cerr << std::format(
        "warning: {} of {} points lie outside the domain that was solved on, so their values are "
        "extrapolated\n",
        counts.extrapolated, counts.points);
  }
  if (counts.outside_shape > 0) {
    std::cerr << std::format("{}: {} of {} points lie outside the shape, so their values are NaN\n",
                             line.has("on") ? "warning" : "note", counts.outside_shape,
                             counts.points);
  }
}

int run_predict(const CommandLine& line) {
  require_sound_flags(line);
  std::vector<Path> inputs{line.operand()};
  if (line.has("on") && !line.text("on").starts_with('@')) inputs.emplace_back(line.text("on"));
  const Output out = chosen_output(line, "prediction", inputs);
  if (line.has("out")) {
    require_usable(out);
    required_solution_format(out.path);
  }
  const at::Device device = take_hardware(line);
  const ContinuousSolution solution = chosen_solution(line, device);
  QuantityReader reader(solution.settings(), solution.problem(), solution.learned());
  const std::vector<Quantity> columns = reader.columns(line.texts("expr"), "--expr");
  const std::vector<Integral> integrals = reader.integrals(line.texts("integrate"), "--integrate");
  const Slices slices = reader.slices(line.texts("at"), solution.axes(), "--at");
  const Locations locations = chosen_locations(line, solution, reader, slices);
  print_notes(locations.points.notes);
  const IntegralReport report(solution, integrals,
                              with_frames(slices, line, solution, locations.points));

  Value json = Value::Table{};
  std::string text;
  if (line.has("out")) {
    const WrittenPrediction done = write_prediction(solution, columns, locations, out, device,
                                                    ProgressDisplay("predict").sink());
    warn_of(done.counts, line);
    json = Value::Table{{"points", done.counts.points},
                        {"outside", done.counts.extrapolated + done.counts.outside_shape},
                        {"fields", Value::array_of(names_of(columns))},
                        {"out", done.files.front().string()}};
    text = std::format("wrote {} at {} points to {}\n", join(names_of(columns)), done.counts.points,
                       describe_files(done.files));
  }
  const Parameters& learned = solution.learned();
  json["parameters"] = Value::Table(learned.begin(), learned.end());
  if (!learned.empty()) text += "learned " + written(learned) + '\n';
  report.add_to(json);
  std::cout << (line.has("json") ? to_json(json) + '\n' : text + report.text());
  return 0;
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Evaluate a run or a reference: fields, derivatives, residuals and integrals.",
      .operand = "RUN",
      .flags = {{.name = "on",
                 .value = "FILE",
                 .help = "HDF5 with a vector per axis, a table with a column per axis, or @SIDE"},
                {.name = "grid",
                 .value = "N",
                 .help = "or so many points along each axis, or N,N,... (default: reference.grid)"},
                {.name = "at",
                 .value = "AXIS=VALUES",
                 .help = "hold an axis or a parameter at values, as in t=0,0.5; repeatable",
                 .repeatable = true},
                {.name = "expr",
                 .value = "NAME=EXPR",
                 .help = "also write this, as in flux=-k*u_x; repeatable",
                 .repeatable = true},
                integrate_flag,
                {.name = "out", .value = "FILE", .help = "the values, as .h5, .csv, .vtu or .pvd"},
                {.name = "averaged", .help = "use the averaged parameters"},
                force_flag,
                device_flag,
                threads_flag,
                json_flag},
      .example =
          "residua predict run.h5 --grid 101 --expr slope=u_x --integrate mass=u --out u.vtu",
      .run = run_predict};
}

}  // namespace residua
