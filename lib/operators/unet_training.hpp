#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "core/checkpoints.hpp"
#include "core/progress.hpp"
#include "operators/unet.hpp"

namespace residua {

/// What a network sees while it learns to step a trajectory, and which of its steps are graded.
struct RolloutStrategy {
  std::string_view name;
  /// Every step starts from the true frames plus noise, and not from the network's own.
  bool sees_truth = false;
  /// Only the last `UnetRecipe::pushforward_steps` steps have a loss and gradients.
  bool pushes_forward = false;
};

/// PDEBench's 1-step, AR and PF-20.
inline constexpr std::array rollout_strategies = {
    RolloutStrategy{.name = "one_step", .sees_truth = true},
    RolloutStrategy{.name = "autoregressive"},
    RolloutStrategy{.name = "pushforward", .pushes_forward = true}};

/// Adam with coupled weight decay, in shuffled batches, at a rate that halves every few epochs.
struct UnetRecipe {
  /// Reads its keys, whose defaults are PDEBench's. Throws InputError.
  explicit UnetRecipe(const Settings& settings);

  int64_t epochs;
  int64_t batch;
  double rate;
  int64_t halve_every;
  double weight_decay;
  double noise;  ///< Its standard deviation.
  int64_t pushforward_steps;
  at::ScalarType precision;

  /// How many of a rollout's last steps are graded.
  int64_t graded_steps(const RolloutStrategy& strategy, int64_t steps) const;
};

/// Trajectories that need not fit in memory together.
struct Trajectories {
  int64_t count = 0;
  /// Shape: [frames, grid, fields].
  std::function<Tensor(int64_t index)> read{};
};

/// One network to train.
struct UnetProblem {
  UnetSizes sizes;
  RolloutStrategy strategy;
  UnetRecipe recipe;
  Trajectories training;
  Trajectories validation;
  /// If given, this is trained as an OperatorStepper in the U-Net's place.
  std::shared_ptr<const OperatorNetwork> substitute{};

  /// The network that has these tensors.
  std::unique_ptr<Stepper> network(const State& tensors, at::Device device) const;
};

/// The sum over the graded steps of each step's mean squared error, in training mode, and
/// differentiable in the network's weights. The first frames are the history, and every later one
/// is a step's target. Each frame takes one draw of noise. Shapes: [batch, frames, grid, fields] ->
/// [].
Tensor training_loss(Stepper& network, const Tensor& frames, const RolloutStrategy& strategy,
                     const UnetRecipe& recipe, RandomStream noise);

/// The same loss in evaluation mode and without noise, averaged over the trajectories.
double validation_loss(const Stepper& network, const Trajectories& trajectories,
                       const RolloutStrategy& strategy, const UnetRecipe& recipe);

struct UnetFit {
  /// The network after `best_epoch`, which has the least finite validation loss. If there is none,
  /// that is 0, and this the network after the last epoch.
  State tensors{};
  int64_t best_epoch = 0;
  std::vector<double> losses{};             ///< Each epoch's mean training loss.
  std::vector<double> validation_losses{};  ///< After each epoch.
};

/// One run. Its initial weights, its batches and its noise come from `random` alone. It offers a
/// checkpoint after every batch.
UnetFit fit_unet(const UnetProblem& problem, const RandomStream& random, at::Device device,
                 const Progress& progress, const Checkpoints& checkpoints = {});

}  // namespace residua
