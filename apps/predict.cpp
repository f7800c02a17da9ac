#include <algorithm>
#include <cctype>
#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "io/csv.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "io/solution_file.hpp"
#include "jobs/training/scorer.hpp"
#include "jobs/training/trained_model.hpp"

namespace residua {
namespace {

bool has_extension(const Path& path, const std::vector<std::string>& extensions) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return std::ranges::find(extensions, extension) != extensions.end();
}

bool is_named_csv(const Path& path) { return has_extension(path, {".csv", ".tsv", ".txt"}); }

bool is_named_hdf5(const Path& path) { return has_extension(path, {".h5", ".hdf5", ".hdf"}); }

int run(const CommandLine& line) {
  const Path on = line.text("on");
  const Path out = line.text("out");
  require_distinct(out, line.operand());
  require_distinct(out, on);
  const bool on_grid = !is_named_csv(on);
  const bool writes_csv = is_named_csv(out) || (!on_grid && !is_named_hdf5(out));
  if (is_named_csv(out)) {
    require_writable(out);
  } else {
    require_output_path(out, "prediction");
  }
  const at::Device device = take_hardware(line);
  using Which = TrainedModel::Which;
  const TrainedModel model(line.operand(), line.has("averaged") ? Which::averaged : Which::last,
                           device);
  const std::vector<std::string> axes = names_of(model.problem().axes);
  const std::vector<std::string>& fields = model.problem().fields;

  GridSolution solution;
  if (on_grid) solution.coordinates = read_coordinates(on, axes);
  const Tensor points =
      on_grid ? grid_points(values_of(solution.coordinates)) : read_csv_columns(on, axes);
  const int64_t outside = model.count_outside(points);
  if (outside > 0) {
    std::cerr << std::format(
        "warning: {} of {} points lie outside the domain that was trained on\n", outside,
        points.size(0));
  }
  const Tensor values = model.predict(points);

  std::vector<std::string> columns = axes;
  columns.insert(columns.end(), fields.begin(), fields.end());
  const Tensor table = at::cat({points, values.t()}, 1);
  const Provenance provenance{.kind = "prediction",
                              .settings = model.settings(),
                              .inputs = {line.operand(), on},
                              .device = device};
  if (writes_csv) {
    write_csv(out, columns, table);
  } else if (on_grid) {
    std::vector<int64_t> shape;
    for (const NamedTensor& axis : solution.coordinates) shape.push_back(axis.values.size(0));
    for (int64_t f = 0; f < std::ssize(fields); ++f) {
      solution.fields.push_back({fields[f], values[f].reshape(shape)});
    }
    write_solution(out, provenance, solution);
  } else {
    ResultWriter result(out, provenance);
    for (int64_t c = 0; c < std::ssize(columns); ++c) result.write(columns[c], table.select(1, c));
    result.commit();
  }

  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"points", points.size(0)},
                                      {"outside", outside},
                                      {"fields", Value::array_of(fields)},
                                      {"out", out.string()}})
              << '\n';
  } else {
    std::cout << std::format("wrote {} at {} points to {}\n", join(fields), points.size(0),
                             out.string());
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
                     .help = "HDF5 with a vector per axis, or CSV with a column per axis",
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
          .run = run};
}

}  // namespace residua
