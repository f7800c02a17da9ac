#include "jobs/training/trained_model.hpp"

#include "jobs/training/stored_run.hpp"
#include "nets/jet_pass.hpp"
#include "pinn/recipe.hpp"

namespace residua {

TrainedModel::TrainedModel(const Path& path, Which parameters, at::Device device)
    : TrainedModel(open_result(path, "training"), parameters, device) {}

TrainedModel::TrainedModel(const Hdf5Reader& result, Which parameters, at::Device device)
    : settings_(stored_settings(result)),
      problem_(read_problem(Settings(settings_))),
      network_(read_model(problem_, Settings(settings_))) {
  if (const TrainingSummary summary = read_summary(result); summary.diverged) {
    throw InputError({.file = result.path(),
                      .cause = "this run diverged: " + summary.cause,
                      .remedy = "train again, with a smaller train.lr"});
  }
  // Float64 whatever the training's precision: the points keep their digits.
  theta_ = result.read(parameters == Which::last ? "state/parameters" : "state/averaged_parameters")
               .to(device);
}

Tensor TrainedModel::predict(const Tensor& points) const {
  const Weights weights(network_, theta_);
  const JetShape values_only;
  std::vector<Tensor> blocks;
  for (const Tensor& block : points.split(block_points(weights, values_only))) {
    blocks.push_back(JetPass(weights, values_only, upload(block, theta_.options())).output()[0]);
  }
  return at::cat(blocks).t().cpu();
}

int64_t TrainedModel::count_outside(const Tensor& points) const {
  Tensor outside = at::zeros({points.size(0)}, at::kBool);
  for (int64_t a = 0; a < std::ssize(problem_.axes); ++a) {
    const Axis& axis = problem_.axes[a];
    if (axis.periodic) continue;
    const double rounding = 1e-6 * (axis.max - axis.min);
    const Tensor x = points.select(1, a);
    outside |= (x < axis.min - rounding) | (x > axis.max + rounding);
  }
  return outside.sum().item<int64_t>();
}

}  // namespace residua
