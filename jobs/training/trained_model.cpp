#include "jobs/training/trained_model.hpp"

#include <format>

#include "equation/sizes.hpp"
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
  return values(field_expressions(problem_), points);
}

Tensor TrainedModel::values(const std::vector<Expression>& expressions,
                            const Tensor& points) const {
  require_shape(points, {any_extent, std::ssize(problem_.axes)}, "points");
  return piecewise_values(windows_, expressions, problem_, points);
}

}  // namespace residua
