#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "equation/printer.hpp"
#include "io/json.hpp"
#include "jobs/training/prediction_file.hpp"
#include "jobs/training/run_file.hpp"

namespace residua {
namespace {

int run_predict(const CommandLine& line) {
  const Path on = line.text("on");
  const Output out = chosen_output(line, "prediction", {line.operand(), on});
  require_usable(out);
  const at::Device device = take_hardware(line);
  using Which = TrainedModel::Which;
  const TrainedModel model = read_trained_model(
      line.operand(), line.has("averaged") ? Which::averaged : Which::last, device);
  const std::vector<std::string>& fields = model.problem().fields;
  const GridSolution locations = read_locations(on, names_of(model.problem().axes), fields);
  print_notes(locations.notes);
  const auto [points, outside] =
      write_prediction(model, locations, out, device, ProgressDisplay("predict").sink());
  if (outside > 0) {
    std::cerr << std::format(
        "warning: {} of {} points lie outside the domain that was trained on\n", outside, points);
  }

  const Parameters learned = model.learned();
  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"points", points},
                                      {"outside", outside},
                                      {"fields", Value::array_of(fields)},
                                      {"out", out.path.string()},
                                      {"parameters", Value::Table(learned.begin(), learned.end())}})
              << '\n';
  } else {
    std::cout << std::format("wrote {} at {} points to {}\n", join(fields), points,
                             out.path.string());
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
                    force_flag,
                    device_flag,
                    threads_flag,
                    json_flag},
          .example = "residua predict run.h5 --on points.csv --out values.csv",
          .run = run_predict};
}

}  // namespace residua
