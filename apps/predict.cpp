#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "equation/printer.hpp"
#include "io/csv.hpp"
#include "io/file_names.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "io/solution_file.hpp"
#include "jobs/reference/solution_points.hpp"
#include "jobs/training/trained_model.hpp"

namespace residua {
namespace {

/// Whether the result is CSV, and not HDF5. Throws unless it may be written there.
bool is_csv_output(const Path& out) {
  if (has_extension(out, {".csv"})) {
    require_writable(out);
    return true;
  }
  if (!has_extension(out, {".h5", ".hdf5"})) {
    throw InputError({.file = out,
                      .cause = "the name does not tell the format",
                      .remedy = "end it in .h5 or .csv"});
  }
  require_output_path(out, "prediction");
  return false;
}

int predict(const CommandLine& line) {
  const Path on = line.text("on");
  const Path out = line.text("out");
  require_distinct(out, line.operand());
  require_distinct(out, on);
  const bool writes_csv = is_csv_output(out);
  const at::Device device = take_hardware(line);
  using Which = TrainedModel::Which;
  const TrainedModel model(line.operand(), line.has("averaged") ? Which::averaged : Which::last,
                           device);
  const std::vector<std::string> axes = names_of(model.problem().axes);
  const std::vector<std::string>& fields = model.problem().fields;

  GridSolution solution = read_locations(on, axes, fields);
  print_notes(solution.notes);
  const Tensor points = points_of(solution);
  const int64_t outside = model.count_outside(points);
  if (outside > 0) {
    std::cerr << std::format(
        "warning: {} of {} points lie outside the domain that was trained on\n", outside,
        points.size(0));
  }
  const Tensor values = model.predict(points);

  const Provenance provenance{.kind = "prediction",
                              .settings = model.settings(),
                              .inputs = {line.operand(), on},
                              .device = device};
  if (writes_csv) {
    std::vector<std::string> columns = axes;
    columns.insert(columns.end(), fields.begin(), fields.end());
    write_csv(out, columns, at::cat({points, values.t()}, 1));
  } else {
    for (int64_t f = 0; f < std::ssize(fields); ++f) {
      solution.fields.push_back({fields[f], values[f].reshape(solution.shape())});
    }
    write_solution(out, provenance, solution);
  }

  const Parameters learned = model.learned();
  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"points", points.size(0)},
                                      {"outside", outside},
                                      {"fields", Value::array_of(fields)},
                                      {"out", out.string()},
                                      {"parameters", Value::Table(learned.begin(), learned.end())}})
              << '\n';
  } else {
    std::cout << std::format("wrote {} at {} points to {}\n", join(fields), points.size(0),
                             out.string());
    if (!learned.empty()) std::cout << "learned " << written(learned) << '\n';
  }
  return 0;
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .summary = "Evaluate a trained network on a grid or at listed points.",
          .operand = "RUN",
          .flags = {{.name = "on",
                     .value = "FILE",
                     .help = "HDF5 with a vector per axis, or a table with a column per axis",
                     .required = true},
                    {.name = "out",
                     .value = "FILE",
                     .help = "the result, as .h5 or .csv",
                     .required = true},
                    {.name = "averaged", .help = "use the averaged parameters"},
                    device_flag,
                    threads_flag,
                    json_flag},
          .example = "residua predict run.h5 --on points.csv --out values.csv",
          .run = predict};
}

}  // namespace residua
