#include "jobs/figures/error_fields.hpp"

#include <algorithm>
#include <format>

#include "jobs/figures/shown_solutions.hpp"
#include "jobs/training/run_file.hpp"

namespace residua {
namespace {

constexpr int64_t most_points = 256;

std::size_t shown_field(const Problem& problem) {
  const auto scored = std::ranges::find_if(problem.fields, [&](const std::string& name) {
    return std::ranges::count(problem.scores, name, &Score::name) > 0;
  });
  return scored == problem.fields.end() ? 0 : scored - problem.fields.begin();
}

/// The same solution, with at most two axes of several points, and few points on those.
GridSolution thinned(GridSolution solution) {
  const std::size_t axes = solution.coordinates.size();
  for (std::size_t a = 0; a < axes; ++a) {
    auto& [name, points] = solution.coordinates[a];
    const bool has_time = solution.coordinates.front().name == "t";
    const int64_t n = points.size(0);
    Tensor kept = at::linspace(0, n - 1, std::min(n, most_points)).round().to(at::kLong);
    if (name == "t" && axes > 2) kept = kept.slice(0, -1);
    if (name == "z" && axes > (has_time ? 3 : 2)) kept = at::full({1}, n / 2, at::kLong);
    kept = points.argsort().take(kept);
    points = points.take(kept);
    for (NamedTensor& field : solution.fields) field.values = field.values.index_select(a, kept);
  }
  return solution;
}

}  // namespace

void write_error_fields(const Path& reference, const std::vector<Path>& runs, const Path& out) {
  ResultWriter file(out, {.kind = "error-fields"});
  std::optional<GridSolution> truth;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    if (runs[k].empty()) continue;
    const TrainedModel model = read_trained_model(runs[k], TrainedModel::Which::last, at::kCPU);
    const std::size_t field = shown_field(model.problem());
    if (!truth) {
      truth = read_fields(reference, model.problem());
      if (truth->is_scattered) {
        throw InputError({.cause = "the reference is at scattered points, and not on a grid",
                          .remedy = "draw each run with `residua plot`"});
      }
      truth = thinned(at_shown_times(*truth, model));
      std::vector<std::string> axes;
      std::vector<std::string> slice;
      for (const auto& [name, points] : truth->coordinates) {
        if (points.size(0) > 1) {
          axes.push_back(name);
          file.write(name, points);
        } else {
          slice.push_back(std::format("{} = {:.4g}", name, points.item<double>()));
        }
      }
      file.set_attribute("field", truth->fields[field].name);
      file.set_attribute("axes", join(axes, ""));
      file.set_attribute("slice", join(slice));
      file.write("reference", truth->fields[field].values.squeeze());
    }
    const Tensor predicted = predict(model, *truth).fields[field].values;
    file.write(std::format("errors/{}", k), (predicted - truth->fields[field].values).squeeze());
  }
  file.commit();
}

}  // namespace residua
