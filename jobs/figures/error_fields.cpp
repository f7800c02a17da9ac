#include "jobs/figures/error_fields.hpp"

#include <algorithm>
#include <format>

#include "jobs/figures/shown_solutions.hpp"
#include "jobs/figures/slicing.hpp"
#include "jobs/prediction/predict.hpp"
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

}  // namespace

void write_error_fields(const Path& reference, const std::vector<Path>& runs, const Path& out) {
  ResultWriter file(out, {.kind = "error-fields"});
  std::optional<GridSolution> truth;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    if (runs[k].empty()) continue;
    const ContinuousSolution model(
        read_trained_model(runs[k], TrainedModel::Which::last, at::kCPU));
    const std::size_t field = shown_field(model.problem());
    if (!truth) {
      truth = read_fields(reference, model.problem());
      if (truth->is_scattered) {
        throw InputError({.cause = "the reference is at scattered points, and not on a grid",
                          .remedy = "draw each run with `residua plot`"});
      }
      truth = within_axes(*truth, model.axes());
      const Slices slices = shown_slices(model.axes(), {}, &*truth, /*frames=*/1);
      truth = sliced(*truth, slices, most_points);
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
      file.set_attribute("axes", join(axes, ","));
      file.set_attribute("slice", join(slice));
      file.write("reference", truth->fields[field].values.squeeze());
    }
    const Tensor predicted =
        predict(model, field_quantities(model.problem()), *truth).fields[field].values;
    file.write(std::format("errors/{}", k), (predicted - truth->fields[field].values).squeeze());
  }
  file.commit();
}

}  // namespace residua
