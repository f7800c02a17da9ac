#pragma once

#include <memory>
#include <vector>

#include "core/workspace.hpp"
#include "pinn/pinn_constraints.hpp"
#include "pinn/pinn_objective.hpp"
#include "pinn/recipe.hpp"

namespace residua {

/// A training run between two steps. Every random draw is named by the seed and the step, so
/// `state()` is all that it takes to carry on bit for bit. Nothing here reads back from the device.
class Trainer {
 public:
  /// A window's network as its training left it. Shapes: [P].
  struct Finished {
    Tensor parameters;
    Tensor averaged_parameters;
  };

  /// The problem and the recipe must outlive the trainer.
  Trainer(const Problem& problem, const Recipe& recipe, at::Device device);

  void step() { step_at(static_cast<double>(steps_done_)); }
  /// A step with the rate and the stage of another position, from 0 to the recipe's steps, for a
  /// run that goes by the clock. Positions must not fall. No window is skipped.
  void step_at(double position);

  int64_t steps_done() const { return steps_done_; }
  /// The first step that the method takes.
  int64_t fork_step() const { return fork_; }
  /// The stage of the last step.
  Stage stage() const { return current_; }
  /// The windows before the present one.
  const std::vector<Finished>& finished() const { return finished_; }
  /// Those of the present window. Shape: [P].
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
  /// What one stage trains on. Its members refer to one another, so it never moves.
  struct Posed {
    Problem problem;
    Network network;
    Handover handover;
    PinnObjective objective;
    PinnConstraints constraints;

    explicit Posed(const Trainer& trainer);
  };

  /// A fresh network, optimizer and family weights. Learned parameters carry on.
  void begin_window();
  void move_towards(Stage stage);
  /// Whether this window's network has had the native steps that the method needs.
  bool is_warm(int64_t step, double position) const;

  Workspace workspace_;
  const Problem& problem_;
  const Recipe& recipe_;
  at::TensorOptions options_;
  RandomStream random_;
  int64_t steps_done_ = 0;
  int64_t fork_;
  Stage current_;
  int64_t window_began_ = 0;  ///< The first step of this window.
  int64_t stage_began_ = 0;   ///< The first step of this stage.
  std::vector<Finished> finished_;
  Tensor theta_;
  Tensor averaged_;
  Tensor weights_;  ///< Changed in place, since the constraints share it.
  Tensor losses_;
  Tensor finite_steps_;
  std::unique_ptr<Posed> posed_;
  std::unique_ptr<Optimizer> optimizer_;
  std::unique_ptr<Method> method_;
};

}  // namespace residua
