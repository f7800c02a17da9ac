#include "jobs/figures/shown_solutions.hpp"

#include <algorithm>

#include "io/json.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

/// As many as analysis/figures/solution.py draws.
constexpr int64_t frames = 4;
/// Fewer scattered points at a time make no picture of their own.
constexpr int64_t least_frame_points = 10;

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
  GridSolution shown{.coordinates = solution.coordinates,
                     .fields = solution.fields,
                     .is_scattered = solution.is_scattered};
  const Problem& problem = model.problem();
  if (!problem.has_time()) return shown;

  const Tensor& all = shown.coordinates.front().values;
  const Tensor distinct = std::get<0>(at::_unique(all, /*sorted=*/true));
  std::vector<double> point(problem.axes.size());
  std::ranges::transform(problem.axes, point.begin(), &Axis::min);
  std::vector<double> trained;
  for (int64_t i = 0; i < distinct.size(0); ++i) {
    point.front() = distinct[i].item<double>();
    if (model.count_outside(at::tensor(point).unsqueeze(0)) == 0) trained.push_back(point.front());
  }
  if (trained.empty()) {
    throw InputError({.cause = "the reference has no time within the windows that were trained",
                      .remedy = "give a reference with earlier times"});
  }
  Tensor times = at::tensor(trained);
  const bool has_frames =
      !shown.is_scattered || all.size(0) >= least_frame_points * distinct.size(0);
  if (problem.axes.size() > 2 && has_frames && times.size(0) > frames) {
    times = times.take(at::linspace(0, times.size(0) - 1, frames).round().to(at::kLong));
  }
  const Tensor in_order = all.argsort();
  return shown.at_rows(in_order.masked_select(at::isin(all.take(in_order), times)));
}

}  // namespace residua
