#include "pinn/gauss_newton/error_estimate.hpp"

#include <algorithm>

#include "equation/probe.hpp"
#include "pinn/gauss_newton/budget.hpp"

namespace residua {
namespace {

constexpr double least_error_per_residual = 0.03;

/// A field that only its derivatives bind, such as a pressure, is free to drift.
bool is_free_to_drift(const Problem& problem, int field) {
  return !problem.transforms.contains(field) &&
         std::ranges::none_of(problem.families, [&](const Family& family) {
           return std::ranges::binary_search(family.residual.derivatives(),
                                             Derivative{.field = field});
         });
}

/// Over the fields, the largest RMS change as a share of the field's variation, or of its size if
/// it is nearly constant. Shapes: [fields, n].
double relative_change(const Problem& problem, const std::vector<TrainedWindow>& windows,
                       const Tensor& from, const Tensor& to) {
  double largest = 0;
  for (int field = 0; field < to.size(0); ++field) {
    if (is_free_to_drift(problem, field)) continue;
    auto variation = to[field].std().item<double>();
    for (const TrainedWindow& window : windows) {
      if (problem.transforms.contains(field)) break;
      variation = std::max(variation, window.scales.sizes.at(field));
    }
    largest = std::max(largest, share_of(root_mean_square(to[field] - from[field]), variation));
  }
  return largest;
}

}  // namespace

void ErrorEstimate::update(const Problem& problem, const std::vector<TrainedWindow>& windows,
                           double residual) {
  std::vector<Axis> axes = problem.axes;
  axes.front().max = windows.back().end;
  const Tensor fields =
      piecewise_values(windows, field_expressions(problem), problem, probe_points(axes));
  // Until the residual has fallen well, much of the error is the same, and the change hides it.
  const bool has_fallen = residual <= earlier_residual_ / 3;
  const double change =
      earlier_fields_.numel() > 0 ? relative_change(problem, windows, earlier_fields_, fields) : 0;
  if (change > 0) {
    error_per_residual_ = std::max(change / earlier_residual_,
                                   has_fallen ? least_error_per_residual : error_per_residual_);
  }
  if (!has_fallen) return;
  earlier_fields_ = fields;
  earlier_residual_ = residual;
}

State ErrorEstimate::state() const {
  State state;
  put_number(state, "error_per_residual", error_per_residual_);
  state.put("earlier_fields", earlier_fields_);
  put_number(state, "earlier_residual", earlier_residual_);
  return state;
}

void ErrorEstimate::restore(const State& state) {
  error_per_residual_ = number_in(state, "error_per_residual");
  earlier_fields_ = state.at("earlier_fields");
  earlier_residual_ = number_in(state, "earlier_residual");
}

}  // namespace residua
