#include "operators/stepper.hpp"

#include <c10/core/GradMode.h>

#include "operators/adamw.hpp"

namespace residua {

Tensor Stepper::rollout(const Tensor& start, int64_t steps) const {
  const c10::NoGradGuard no_grad;
  Tensor window = frames_as_channels(start.to(options()));
  std::vector<Tensor> frames;
  for (int64_t step = 0; step < steps; ++step) {
    frames.push_back(forward(window));
    window = slide_window(window, frames.back());
  }
  return at::stack(frames, 1).movedim(2, -1).contiguous();
}

State Stepper::state() const {
  State state = snapshot(weights_);
  for (const auto& [name, statistic] : statistics_) state.put(name, statistic);
  return state;
}

OperatorStepper::OperatorStepper(std::shared_ptr<const OperatorNetwork> network, int64_t history,
                                 const State& weights, at::Device device)
    : network_(std::move(network)), history_(history) {
  for (const auto& [name, weight] : weights.entries()) weights_[name] = weight.to(device).clone();
}

Tensor OperatorStepper::forward(const Tensor& window) const {
  const Tensor change = network_->forward(weights_, window);
  return window.slice(1, -change.size(1)) + change;
}

Tensor frames_as_channels(const Tensor& frames) {
  return frames.movedim(-1, 2).contiguous().flatten(1, 2);
}

Tensor slide_window(const Tensor& window, const Tensor& frame) {
  return at::cat({window.slice(1, frame.size(1)), frame}, 1);
}

}  // namespace residua
