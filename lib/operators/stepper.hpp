#pragma once

#include "core/state.hpp"
#include "operators/network.hpp"

namespace residua {

/// A network, with its weights, that predicts a trajectory's next frame from its last ones.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// How many frames it is given.
  virtual int64_t history() const = 0;
  /// Evaluation mode. Shapes: [batch, history x fields, grid] -> [batch, fields, grid].
  virtual Tensor forward(const Tensor& window) const = 0;
  /// Training mode, which may move its `statistics`.
  virtual Tensor forward_training(const Tensor& window) { return forward(window); }

  /// Evaluation mode, without gradients: predicts the next frame from the last ones, `steps` times.
  /// The result has the type and device of `options()`.
  /// Shapes: [batch, history, grid, fields] -> [batch, steps, grid, fields].
  Tensor rollout(const Tensor& start, int64_t steps) const;

  /// The type and device in which it computes.
  at::TensorOptions options() const { return weights_.begin()->second.options(); }
  /// They share their memory with the network.
  const OperatorWeights& weights() const { return weights_; }
  /// Tensors that training changes without a gradient.
  const OperatorWeights& statistics() const { return statistics_; }
  /// A snapshot of both.
  State state() const;

 protected:
  OperatorWeights weights_;
  OperatorWeights statistics_;
};

/// A neural operator as a stepper, whose outputs are the change since the last frame.
class OperatorStepper final : public Stepper {
 public:
  /// Copies the weights to `device`.
  OperatorStepper(std::shared_ptr<const OperatorNetwork> network, int64_t history,
                  const State& weights, at::Device device);

  int64_t history() const override { return history_; }
  Tensor forward(const Tensor& window) const override;

 private:
  std::shared_ptr<const OperatorNetwork> network_;
  int64_t history_;
};

/// Frames as a network's input, with channel = frame x fields + field.
/// Shapes: [batch, frames, grid, fields] -> [batch, frames x fields, grid].
Tensor frames_as_channels(const Tensor& frames);

/// The input of the next step: `window` without its oldest frame, and with `frame` as its newest.
/// Shapes: [batch, frames x fields, grid], [batch, fields, grid] -> as `window`.
Tensor slide_window(const Tensor& window, const Tensor& frame);

}  // namespace residua
