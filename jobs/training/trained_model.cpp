#include "jobs/training/trained_model.hpp"

#include <format>

#include "jobs/training/stored_run.hpp"
#include "nets/jet_pass.hpp"
#include "pinn/recipe.hpp"

namespace residua {

TrainedModel::TrainedModel(const Path& path, Which parameters, at::Device device)
    : TrainedModel(open_result(path, "training"), parameters, device) {}

TrainedModel::TrainedModel(const Hdf5Reader& result, Which parameters, at::Device device)
    : settings_(stored_settings(result)),
      problem_(read_problem(Settings(settings_))),
      windows_(read_windows(problem_, Settings(settings_))),
      network_(read_model(windows_.restricted(problem_, 0), Settings(settings_))) {
  if (const TrainingSummary summary = read_summary(result); summary.diverged) {
    throw InputError({.file = result.path(),
                      .cause = "this run diverged: " + summary.cause,
                      .remedy = "train again, with a smaller train.lr"});
  }
  // Float64 whatever the training's precision: the points keep their digits.
  const std::string name = parameters == Which::last ? "parameters" : "averaged_parameters";
  const auto finished = [&] { return std::format("state/windows/{}/{}", thetas_.size(), name); };
  while (result.has_dataset(finished())) thetas_.push_back(result.read(finished()).to(device));
  thetas_.push_back(result.read("state/" + name).to(device));
}

Tensor TrainedModel::predict(const Tensor& points) const {
  if (thetas_.size() == 1) return evaluate(0, points).t();
  const Tensor window =
      windows_.of_times(problem_, points.select(1, 0)).clamp_max(std::ssize(thetas_) - 1);
  const Tensor values = at::empty({points.size(0), std::ssize(problem_.fields)}, at::kDouble);
  for (int64_t w = 0; w < std::ssize(thetas_); ++w) {
    const Tensor rows = (window == w).nonzero().flatten();
    if (rows.numel() > 0) values.index_copy_(0, rows, evaluate(w, points.index_select(0, rows)));
  }
  return values.t();
}

Tensor TrainedModel::evaluate(int64_t window, const Tensor& points) const {
  const Network network = windows_.shifted(network_, problem_, window);
  const Tensor& theta = thetas_[window];
  const Weights weights(network, theta);
  const JetShape values_only;
  std::vector<Tensor> blocks;
  for (const Tensor& block : points.split(block_points(weights, values_only))) {
    blocks.push_back(JetPass(weights, values_only, upload(block, theta.options())).output()[0]);
  }
  return at::cat(blocks).cpu();
}

int64_t TrainedModel::count_outside(const Tensor& points) const {
  Tensor outside = at::zeros({points.size(0)}, at::kBool);
  for (int64_t a = 0; a < std::ssize(problem_.axes); ++a) {
    const Axis& axis = problem_.axes[a];
    if (axis.periodic) continue;
    const double rounding = 1e-6 * (axis.max - axis.min);
    const Tensor x = points.select(1, a);
    const double end = a == 0 ? windows_.start(problem_, std::ssize(thetas_)) : axis.max;
    outside |= (x < axis.min - rounding) | (x > end + rounding);
  }
  return outside.sum().item<int64_t>();
}

}  // namespace residua
