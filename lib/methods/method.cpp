#include "methods/method.hpp"

#include <array>

#include "core/choice.hpp"

namespace residua {
namespace {

class Native final : public Method {
 public:
  Step step(const Tensor& theta, const StepContext& context) override {
    return optimizer_step(theta, context.objective.evaluate(theta, context.weights, {}), context);
  }
};

}  // namespace

NativeStep native_step(const Tensor& theta, const StepContext& context) {
  const auto [losses, gradient] = context.objective.evaluate(theta, context.weights, {});
  Proposal proposal = context.optimizer.propose(gradient, context.rate);
  return {{.parameters = theta + proposal.step, .losses = losses}, std::move(proposal)};
}

Step optimizer_step(const Tensor& theta, const Evaluation& evaluation, const StepContext& context) {
  return {.parameters = theta + context.optimizer.propose(evaluation.gradient, context.rate).step,
          .losses = evaluation.losses};
}

double read_strength(const Settings& constants) {
  const double strength = constants.number("strength", 1, {.min = 0, .max = 1});
  if (strength == 1) constants.leave_out("strength");
  return strength;
}

MethodMaker read_native(const Settings& /*constants*/) {
  return [](at::Device /*device*/) { return std::make_unique<Native>(); };
}

// To add a method, write it in a new file; projection.cpp is the shortest. The training loop knows
// no method by name, and asks `freezes_weights`, `is_averaged` and `warm_start` instead. One with
// state overrides `state`, `restore` and `restart`. Declare its `read_NAME` in method.hpp, and add
// a row here and an arm to tests/lib/pinn/device_test.cpp.
MethodMaker read_method(const Settings& root) {
  using Row = Choice<MethodMaker>;
  constexpr std::array methods{
      Row{"native", read_native},
      Row{"oracle", read_oracle},
      Row{"polish", read_polish},
      // Ablations.
      Row{"identity", read_identity, "oracle"},
      Row{"first-order", read_first_order, "oracle"},
      Row{"unbounded", read_unbounded, "oracle"},
      Row{"no-audit", read_no_audit, "oracle"},
      // Baselines that act on the objective, on the gradient, and on the step.
      Row{"augmented-lagrangian", read_augmented_lagrangian},
      Row{"primal-dual", read_primal_dual},
      Row{"relobralo", read_relobralo},
      Row{"pcgrad", read_pcgrad},
      Row{"cagrad", read_cagrad},
      Row{"config", read_config},
      Row{"projection", read_projection},
  };
  return read_choice(root, "method", "native", methods);
}

}  // namespace residua
