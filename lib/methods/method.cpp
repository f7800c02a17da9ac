#include "methods/method.hpp"

#include <array>

#include "core/choice.hpp"

namespace residua {
namespace {

class Native final : public Method {
 public:
  Step step(const Tensor& theta, const StepContext& context) override {
    const NativeStep native = native_step(theta, context);
    return {.parameters = native.parameters, .losses = native.losses};
  }
};

}  // namespace

NativeStep native_step(const Tensor& theta, const StepContext& context) {
  const auto [losses, gradient] = context.objective.evaluate(theta, context.weights);
  Proposal proposal = context.optimizer.propose(gradient, context.rate);
  return {{.parameters = theta + proposal.step, .losses = losses}, std::move(proposal)};
}

MethodMaker read_native(const Settings& /*constants*/) {
  return [](at::Device /*device*/) { return std::make_unique<Native>(); };
}

MethodMaker read_method(const Settings& root) {
  using Row = Choice<MethodMaker>;
  constexpr std::array methods{Row{"native", read_native}, Row{"oracle", read_oracle}};
  return read_choice(root, "method", "native", methods);
}

}  // namespace residua
