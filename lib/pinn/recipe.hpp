#pragma once

#include <limits>
#include <optional>

#include "core/settings.hpp"
#include "equation/problem.hpp"
#include "methods/method.hpp"
#include "nets/network.hpp"
#include "optim/optimizer.hpp"
#include "pinn/pinn_objective.hpp"
#include "pinn/schedule.hpp"

namespace residua {

/// The learning rate: a linear rise from zero over `warmup` steps, `hold` steps at the peak, and
/// then a factor of 0.9 every `decay_steps`.
struct RateSchedule {
  double peak;
  int64_t warmup;
  int64_t hold;
  double decay_steps;

  /// Steps count from 0.
  double rate(double step) const;
};

/// Gradient-norm balancing, after steps 0, `every`, 2 `every`, ...
struct Balancing {
  int64_t every;
  double momentum;

  /// w_k <- momentum w_k + (1 - momentum) N / (n_k + 1e-5 N), where n_k = |grad L_k| and N is their
  /// mean. If N = 0 the weights stay. Shapes: [K], [K, P] -> [K].
  Tensor rebalanced(const Tensor& weights, const Tensor& gradients) const;
};

/// How to train a problem: everything but the problem itself and the hardware.
struct Recipe {
  /// The first window's network.
  Network network;
  OptimizerMaker optimizer;
  MethodMaker method;
  at::ScalarType precision;
  int64_t seed;
  /// The budget over which the rates and the stages are laid out.
  int64_t steps;
  /// The first step that `method` takes. Those before it are native.
  int64_t fork;
  RateSchedule rates;
  BatchRule batch;
  std::optional<Balancing> balancing;
  Schedule schedule{};
  /// Where the run stops, if that is before the end of its budget.
  std::optional<int64_t> stop{};
  /// A budget of time. The clock then says where in its `steps` the run is.
  std::optional<double> seconds{};

  /// The native steps that the method needs first. With them, `fork` counts from the start of each
  /// window.
  std::optional<WarmStart> warm_start{};
  /// For the first windows, the parameters to start from in place of random ones. Shapes: [P].
  std::vector<Tensor> start{};

  /// The value of `fork` when the clock decides it: at half of `seconds`, or at the warm start's
  /// share of them.
  static constexpr int64_t half_time = std::numeric_limits<int64_t>::max();

  /// The learning rate at a position, counted in steps from 0.
  double rate(double position) const;
  /// Whether the clock decides the fork, and this position is past it.
  bool forks_by_clock(double position) const;
};

Network window_network(const Problem& problem, const Recipe& recipe, int64_t window);

/// Reads `train.steps`.
int64_t read_steps(const Settings& train, const Schedule& schedule);

/// An axis mapped to [-1, 1], or to a circle if it is periodic.
InputAxis scaled_input(const Axis& axis);

/// Reads `[model]` alone. The network has an unknown for each learned parameter.
Network read_model(const Problem& problem, const Settings& root);

/// What the learned parameters are at theta, [P]. It reads back from the device.
Parameters learned_values(const Problem& problem, const Network& network, const Tensor& theta);

/// Reads `[model]`, `[train]`, `[windows]`, `[causal]`, `[balance]`, and the optimizers' and
/// methods' tables.
Recipe read_recipe(const Problem& problem, const Settings& root);

}  // namespace residua
