#include "jobs/training/trained_model.hpp"

#include <format>

#include "equation/sizes.hpp"
#include "jobs/reference/solution_points.hpp"
#include "jobs/training/best_recipe.hpp"
#include "pinn/gauss_newton/recipe.hpp"
#include "pinn/gauss_newton/window_network.hpp"
#include "pinn/recipe.hpp"

namespace residua {

TrainedModel::TrainedModel(const TrainingResult& run, Which parameters, at::Device device)
    : settings_(run.settings), problem_(read_problem(Settings(settings_))) {
  if (run.summary.diverged) {
    throw InputError({.file = settings_.origin().file,
                      .cause = "this run diverged: " + run.summary.cause,
                      .remedy = "train again, as that run's message advised"});
  }
  const Settings root(settings_);
  if (names_gauss_newton(settings_)) {
    windows_ = restored_windows(problem_, read_given_model(problem_, root), run.state);
    for (TrainedWindow& window : windows_) window.theta = window.theta.to(device);
    return;
  }
  read_sizes(problem_, root, /*estimates=*/false);
  // Float64 whatever the training's precision: the points keep their digits.
  const std::string name = parameters == Which::last ? "parameters" : "averaged_parameters";
  std::vector<Tensor> thetas;
  const auto finished = [&] { return std::format("windows/{}/{}", thetas.size(), name); };
  while (run.state.entries().contains(finished())) {
    thetas.push_back(run.state.at(finished()).to(device, at::kDouble));
  }
  thetas.push_back(run.state.at(name).to(device, at::kDouble));
  const Windows windows = read_windows(problem_, root);
  windows_ =
      equal_windows(problem_, windows, read_model(windows.restricted(problem_, 0), root), thetas);
}

Parameters TrainedModel::learned() const {
  return learned_values(problem_, windows_.back().network, windows_.back().theta);
}

Tensor TrainedModel::predict(const Tensor& points) const {
  require_shape(points, {any_extent, std::ssize(problem_.axes)}, "points");
  return piecewise_values(windows_, field_expressions(problem_), problem_, points);
}

int64_t TrainedModel::count_outside(const Tensor& points) const {
  Tensor outside = at::zeros({points.size(0)}, at::kBool);
  for (int64_t a = 0; a < std::ssize(problem_.axes); ++a) {
    const Axis& axis = problem_.axes[a];
    if (axis.periodic) continue;
    const double rounding = 1e-6 * (axis.max - axis.min);
    const Tensor x = points.select(1, a);
    const double end = a == 0 ? windows_.back().end : axis.max;
    outside |= (x < axis.min - rounding) | (x > end + rounding);
  }
  return outside.sum().item<int64_t>();
}

GridSolution predict(const TrainedModel& model, const GridSolution& locations) {
  if (const auto axes = names_of(model.problem().axes); names_of(locations.coordinates) != axes) {
    throw InputError(
        {.cause = "the points have the coordinates " + join(names_of(locations.coordinates)),
         .remedy = "give them " + join(axes) + ", in that order"});
  }
  const Tensor values = model.predict(points_of(locations));
  GridSolution solution{.coordinates = locations.coordinates,
                        .is_scattered = locations.is_scattered};
  for (const std::string& field : model.problem().fields) {
    solution.fields.push_back(
        {field, values[std::ssize(solution.fields)].reshape(locations.shape())});
  }
  return solution;
}

}  // namespace residua
