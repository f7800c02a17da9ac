#include "jobs/figures/shown_solutions.hpp"

#include <algorithm>

#include "io/json.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/training/scorer.hpp"

namespace residua {
namespace {

/// As many as analysis/figures/solution.py draws.
constexpr int64_t frames = 4;

/// Where the file that a run read under this name is now.
Path find_input(const Hdf5Reader& run, const Path& name) {
  const Value checksums =
      parse_json(Settings(run.attributes()).text("input_checksums", "{}"), run.path());
  const Path folder = run.path().parent_path();
  for (const auto& [read_as, digest] : checksums.as<Value::Table>()) {
    if (Path(read_as).filename() != name.filename()) continue;
    for (const Path& place : {Path(read_as), folder / read_as, folder / name.filename()}) {
      std::error_code absent;
      if (is_regular_file(place, absent) && Value(checksum(place)) == digest) return place;
    }
  }
  throw InputError({.file = name,
                    .cause = "has moved or changed since the run was trained",
                    .remedy = "name it with --reference"});
}

}  // namespace

GridSolution reference_of_run(const Hdf5Reader& run, const Progress& progress) {
  Value settings = stored_settings(run);
  if (const Value* file = settings.find("reference.file")) {
    settings.set("reference.file", find_input(run, file->as<std::string>()).string());
  }
  const Settings root(settings);
  const ReferenceJob job(read_problem(root), root);
  if (!job.available()) {
    throw InputError({.cause = job.why_unavailable(), .remedy = "name one with --reference"});
  }
  return cached_reference(job, {}, progress);
}

GridSolution read_fields(const Path& path, Problem problem) {
  problem.scores.clear();
  return read_reference_file(path, problem);
}

GridSolution at_shown_times(const GridSolution& solution, const TrainedModel& model) {
  GridSolution shown{.coordinates = solution.coordinates, .fields = solution.fields};
  const Problem& problem = model.problem();
  if (!problem.has_time()) return shown;

  Tensor& times = shown.coordinates.front().values;
  std::vector<double> point(problem.axes.size());
  std::ranges::transform(problem.axes, point.begin(), &Axis::min);
  const Tensor in_order = times.argsort();
  std::vector<int64_t> trained;
  for (int64_t i = 0; i < times.size(0); ++i) {
    const auto row = in_order[i].item<int64_t>();
    point.front() = times[row].item<double>();
    if (model.count_outside(at::tensor(point).unsqueeze(0)) == 0) trained.push_back(row);
  }
  if (trained.empty()) {
    throw InputError({.cause = "the reference has no time within the windows that were trained",
                      .remedy = "give a reference with earlier times"});
  }
  Tensor rows = at::tensor(trained);
  if (problem.axes.size() > 2 && rows.size(0) > frames) {
    rows = rows.take(at::linspace(0, rows.size(0) - 1, frames).round().to(at::kLong));
  }
  times = times.index_select(0, rows);
  for (NamedTensor& field : shown.fields) field.values = field.values.index_select(0, rows);
  return shown;
}

GridSolution predict_on_grid(const TrainedModel& model,
                             const std::vector<NamedTensor>& coordinates) {
  std::vector<int64_t> shape;
  shape.reserve(coordinates.size());
  for (const NamedTensor& axis : coordinates) shape.push_back(axis.values.size(0));
  const Tensor values = model.predict(grid_points(values_of(coordinates)));
  GridSolution solution{.coordinates = coordinates};
  for (const std::string& field : model.problem().fields) {
    solution.fields.push_back({field, values[std::ssize(solution.fields)].reshape(shape)});
  }
  return solution;
}

}  // namespace residua
