#include "jobs/training/trained_model.hpp"

#include <format>

#include "equation/sizes.hpp"
#include "equation/trained_form.hpp"
#include "jobs/training/stored_run.hpp"
#include "pinn/readout.hpp"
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
  read_sizes(problem_, Settings(settings_), /*estimates=*/false);
  // Float64 whatever the training's precision: the points keep their digits.
  const std::string name = parameters == Which::last ? "parameters" : "averaged_parameters";
  const auto finished = [&] { return std::format("state/windows/{}/{}", thetas_.size(), name); };
  while (result.has_dataset(finished())) thetas_.push_back(result.read(finished()).to(device));
  thetas_.push_back(result.read("state/" + name).to(device));
}

Parameters TrainedModel::learned() const {
  return learned_values(problem_, network_, thetas_.back());
}

Tensor TrainedModel::predict(const Tensor& points) const {
  if (thetas_.size() == 1) return evaluate(0, points);
  const Tensor window =
      windows_.of_times(problem_, points.select(1, 0)).clamp_max(std::ssize(thetas_) - 1);
  const Tensor values = at::empty({std::ssize(problem_.fields), points.size(0)}, at::kDouble);
  for (int64_t w = 0; w < std::ssize(thetas_); ++w) {
    const Tensor rows = (window == w).nonzero().flatten();
    if (rows.numel() > 0) values.index_copy_(1, rows, evaluate(w, points.index_select(0, rows)));
  }
  return values;
}

Tensor TrainedModel::evaluate(int64_t window, const Tensor& points) const {
  const Network network = windows_.shifted(network_, problem_, window);
  const Tensor& theta = thetas_[window];
  std::vector<Expression> fields(problem_.fields.size());
  for (int field = 0; field < std::ssize(fields); ++field) {
    fields[field] = through_network(Expression::of({.field = field}), problem_);
  }
  const Readout readout(fields, problem_.parameters);
  return readout.values({network, theta}, upload(points, theta.options())).cpu();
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
