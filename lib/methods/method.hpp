#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/settings.hpp"
#include "core/state.hpp"
#include "methods/constraints.hpp"
#include "methods/objective.hpp"
#include "optim/optimizer.hpp"

namespace residua {

/// All that a method may use in one step.
struct StepContext {
  const Objective& objective;
  const Constraints& constraints;
  Optimizer& optimizer;
  Tensor weights;  ///< The families' current weights. Shape: [K], float64.
  double rate;
  RandomStream random;  ///< This step's own, apart from the stream of its batch.
};

struct Step {
  Tensor parameters;  ///< After the step, in a new tensor. Shape: [P].
  Tensor losses;      ///< Before the step. Shape: [K], float64.
};

/// The native steps that a method needs on every fresh network, as shares of the last stage of a
/// window: those that it gets by default under a budget of steps, and under a budget of time.
struct WarmStart {
  double of_steps;
  double of_time;
};

/// A way to get from one theta to the next. It may shape the objective through the weights, combine
/// the families' gradients, correct the optimizer's step, or replace it.
class Method {
 public:
  virtual ~Method() = default;

  virtual Step step(const Tensor& theta, const StepContext& context) = 0;

  /// Whether it reweights the families itself, so that balancing must stop at the fork.
  virtual bool freezes_weights() const { return false; }

  /// Whether its steps are short and noisy, so that an average over them means something.
  virtual bool is_averaged() const { return true; }

  /// If it has one, the fork comes again in every window.
  virtual std::optional<WarmStart> warm_start() const { return std::nullopt; }

  /// A fresh network begins: it forgets all but its record.
  virtual void restart() {}

  /// What it has done so far, for the result file: counts under `gates/`, and whatever else.
  virtual State record() const { return {}; }

  virtual State state() const { return {}; }
  virtual void restore(const State& /*state*/) {}
};

/// The optimizer's own step on the weighted objective.
struct NativeStep : Step {
  Proposal proposal;
};
NativeStep native_step(const Tensor& theta, const StepContext& context);
/// The optimizer's step on any gradient.
Step optimizer_step(const Tensor& theta, const Evaluation& evaluation, const StepContext& context);

/// `strength`: the share of a baseline's change that is made, where 0 leaves the native step.
double read_strength(const Settings& constants);

/// A method with its constants chosen, ready to be made for a device.
using MethodMaker = std::function<std::unique_ptr<Method>(at::Device)>;

/// The method that `train.method` names, with the constants in the table of its name. ORACLE's
/// ablations share its table.
MethodMaker read_method(const Settings& root);

// One row each in method.cpp.
MethodMaker read_native(const Settings& constants);
MethodMaker read_oracle(const Settings& constants);
MethodMaker read_polish(const Settings& constants);
MethodMaker read_identity(const Settings& constants);
MethodMaker read_first_order(const Settings& constants);
MethodMaker read_unbounded(const Settings& constants);
MethodMaker read_no_audit(const Settings& constants);
MethodMaker read_augmented_lagrangian(const Settings& constants);
MethodMaker read_primal_dual(const Settings& constants);
MethodMaker read_relobralo(const Settings& constants);
MethodMaker read_pcgrad(const Settings& constants);
MethodMaker read_cagrad(const Settings& constants);
MethodMaker read_config(const Settings& constants);
MethodMaker read_projection(const Settings& constants);

}  // namespace residua
