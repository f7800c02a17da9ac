#pragma once

#include <memory>

#include "pinn/pinn_constraints.hpp"
#include "pinn/pinn_objective.hpp"
#include "pinn/recipe.hpp"

namespace residua {

/// A training run between two steps. Every random draw is named by the seed and the step, so
/// `state()` is all that it takes to carry on bit for bit. Nothing here reads back from the device.
class Trainer {
 public:
  /// The problem and the recipe must outlive the trainer.
  Trainer(const Problem& problem, const Recipe& recipe, at::Device device);

  void step();

  int64_t steps_done() const { return steps_done_; }
  /// Shape: [P].
  const Tensor& parameters() const { return theta_; }
  /// Their exponential average, of decay 0.99: a control that removes step noise at no cost.
  const Tensor& averaged_parameters() const { return averaged_; }
  /// The families' losses at the start of the last step, and their weights. Shapes: [K].
  const Tensor& losses() const { return losses_; }
  const Tensor& weights() const { return weights_; }
  /// How many steps were taken before a loss or a parameter stopped being finite. Shape: [].
  const Tensor& finite_steps() const { return finite_steps_; }
  const Optimizer& optimizer() const { return *optimizer_; }
  const Method& method() const { return *method_; }

  State state() const;
  /// A state from the fork or before it fits every method.
  void restore(const State& state);

 private:
  const Recipe& recipe_;
  RandomStream random_;
  int64_t steps_done_ = 0;
  Tensor theta_;
  Tensor averaged_;
  Tensor weights_;  ///< Changed in place, since the constraints share it.
  Tensor losses_;
  Tensor finite_steps_;
  PinnObjective objective_;
  PinnConstraints constraints_;
  std::unique_ptr<Optimizer> optimizer_;
  std::unique_ptr<Method> method_;
};

}  // namespace residua
