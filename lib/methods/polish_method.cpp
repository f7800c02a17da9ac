// The polish as a training method: it replaces the optimizer's step.

#include "methods/method.hpp"
#include "methods/polish.hpp"

namespace residua {
namespace {

class PolishMethod final : public Method {
 public:
  PolishMethod(const PolishConstants& constants, at::Device device) : polish_(constants, device) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    return {.parameters = polish_.step(theta, context.constraints, context.random),
            .losses = context.objective.losses(theta, context.weights)};
  }

  bool freezes_weights() const override { return true; }
  bool is_averaged() const override { return false; }

  // At desk scale a step costs about thirty native ones.
  std::optional<WarmStart> warm_start() const override {
    return WarmStart{.of_steps = 0.96, .of_time = 1.0 / 3};
  }

  void restart() override { polish_.restart(); }

  State record() const override {
    State record;
    record.put("polish/lengths", at::tensor(at::ArrayRef(Polish::lengths)));
    record.put("polish/taken", polish_.taken());
    return record;
  }

  State state() const override { return polish_.state(); }
  void restore(const State& state) override { polish_.restore(state); }

 private:
  Polish polish_;
};

}  // namespace

MethodMaker read_polish(const Settings& constants) {
  return [chosen = PolishConstants::read(constants)](at::Device device) {
    return std::make_unique<PolishMethod>(chosen, device);
  };
}

}  // namespace residua
