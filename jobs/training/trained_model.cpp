#include "jobs/training/trained_model.hpp"

#include <format>

#include "equation/sizes.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/stored_run.hpp"
#include "pinn/gauss_newton/recipe.hpp"
#include "pinn/gauss_newton/window_network.hpp"
#include "pinn/recipe.hpp"

namespace residua {

TrainedModel::TrainedModel(const Path& path, Which parameters, at::Device device)
    : TrainedModel(open_result(path, "training"), parameters, device) {}

TrainedModel::TrainedModel(const Hdf5Reader& result, Which parameters, at::Device device)
    : settings_(stored_settings(result)), problem_(read_problem(Settings(settings_))) {
  if (const TrainingSummary summary = read_summary(result); summary.diverged) {
    throw InputError({.file = result.path(),
                      .cause = "this run diverged: " + summary.cause,
                      .remedy = "train again, as that run's message advised"});
  }
  const Settings root(settings_);
  if (names_gauss_newton(settings_)) {
    windows_ =
        restored_windows(problem_, read_given_model(problem_, root), result.read_state("state"));
    for (TrainedWindow& window : windows_) window.theta = window.theta.to(device);
    return;
  }
  read_sizes(problem_, root, /*estimates=*/false);
  // Float64 whatever the training's precision: the points keep their digits.
  const std::string name = parameters == Which::last ? "parameters" : "averaged_parameters";
  std::vector<Tensor> thetas;
  const auto finished = [&] { return std::format("state/windows/{}/{}", thetas.size(), name); };
  while (result.has_dataset(finished())) thetas.push_back(result.read(finished()).to(device));
  thetas.push_back(result.read("state/" + name).to(device));
  const Windows windows = read_windows(problem_, root);
  windows_ =
      equal_windows(problem_, windows, read_model(windows.restricted(problem_, 0), root), thetas);
}

Parameters TrainedModel::learned() const {
  return learned_values(problem_, windows_.back().network, windows_.back().theta);
}

Tensor TrainedModel::predict(const Tensor& points) const {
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

}  // namespace residua
