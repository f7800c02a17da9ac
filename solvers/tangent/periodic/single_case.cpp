#include "solvers/tangent/periodic/single_case.hpp"

#include <algorithm>

#include "solvers/discretization/fourier/periodic_system.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

/// Between a PeriodicSystem and frames of some leading unknowns.
struct FrameLayout {
  std::shared_ptr<PeriodicSystem> system;
  BoxGrid grid;
  int64_t components;
  int64_t width;

  Tensor stepped_part(const Tensor& frame) const {
    if (!frame.defined()) return {};
    return frame.reshape(grid.shape(width)).narrow(-1, 0, components).contiguous();
  }

  /// Shapes: [unknowns, modes] -> [grid, width].
  Tensor frame_of(const Tensor& series) const {
    return values_of(series.narrow(0, 0, width), grid.shape()).movedim(0, -1).contiguous();
  }

  /// With the fields that the constraints give at time t.
  FrameStep completed(double t, const FrameStep& step) const {
    if (width == components) return step;
    FrameStep whole{frame_of(system->unknowns(t, system->from_points(step.value)))};
    if (step.tangent.defined()) {
      whole.tangent = frame_of(system->unknowns_tangent(system->from_points(step.tangent)));
    }
    return whole;
  }

  FrameMap map(EqualSteps steps) const {
    return [*this, steps, inner = runge_kutta_map(system, steps)](int64_t k, const Tensor& w,
                                                                  const Tensor& z) {
      const auto [value, tangent] =
          completed(steps.time_at(k + 1), inner(k, stepped_part(w), stepped_part(z)));
      return FrameStep{value.view(w.sizes()), z.defined() ? tangent.view(w.sizes()) : Tensor()};
    };
  }
};

}  // namespace

SteppedCase stepped_case(const std::shared_ptr<const PeriodicModel>& model,
                         const CaseInputs& inputs, int64_t refinement) {
  const BoxGrid grid = model->task().refined(refinement);
  const Timeline time = model->time().refined(refinement);
  const int64_t components = model->form().components();
  const FrameLayout frames{.system = std::make_shared<PeriodicSystem>(
                               model->shared_form(), model->data({inputs}), grid.shape()),
                           .grid = grid,
                           .components = components,
                           .width = std::max(components, std::ranges::max(model->stored()) + 1)};
  const Tensor initial = frames.completed(time.start, {frames.system->initial()}).value;
  if (!initial.isfinite().all().item<bool>()) {
    throw cannot_rank("the initial state is not a finite number at some point of the grid",
                      "give its limit there, with where(a < b, p, q)");
  }
  const auto rate = [frames](double t, const Tensor& frame) {
    return frames.system->fastest_rate(t, frames.system->from_points(frames.stepped_part(frame)));
  };
  const std::vector<int64_t> shape = model->frame_shape(grid);
  const auto centred = std::bind_front(&PeriodicModel::centred, model);
  return {
      .map = frame_map({.map = std::bind_front(&FrameLayout::map, frames),
                        .rate = rate,
                        .limit = 2.78,
                        .formula = "h times the fastest rate of the nonlinear and varying terms",
                        .subject = "the initial state on " + grid.description(),
                        .most = 1 << 17},
                       time, initial),
      .initial = initial,
      .part = {.components = at::tensor(model->stored(), at::kLong), .shape = shape},
      .weights = grid.weights(std::ssize(model->stored())).contiguous().view(shape),
      .lift = [=](const Tensor& w) { return centred(transfer(w, model->models(), grid, 1)); },
      .centre = centred,
      .corrects_fully = model->layout().corrects_fully || model->is_affine()};
}

}  // namespace residua
