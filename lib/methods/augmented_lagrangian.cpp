// Each initial or boundary family's term becomes mean_j(lambda_j r_j + (rho_k / 2) r_j^2), with one
// multiplier per fixed point. It starts as the native objective: lambda = 0 and rho_k = 2 w_k.

#include "methods/method.hpp"

namespace residua {
namespace {

class AugmentedLagrangian final : public Method {
 public:
  AugmentedLagrangian(int64_t period, double max_growth, at::Device device)
      : period_(period), max_growth_(max_growth), device_(device) {}

  bool freezes_weights() const override { return true; }
  void restart() override { steps_ = 0; }

  Step step(const Tensor& theta, const StepContext& context) override {
    const Objective& objective = context.objective;
    if (steps_++ == 0) {
      multipliers_ = objective.fixed_residuals(theta);
      growth_ = at::ones_like(context.weights);
      previous_rms_ = at::zeros_like(context.weights);
      for (int64_t k = objective.equations(); k < std::ssize(multipliers_); ++k) {
        previous_rms_[k] = rms(multipliers_[k]);
        multipliers_[k] = at::zeros_like(multipliers_[k]);
      }
    }
    const Tensor half_rho = context.weights * growth_;
    Step step = optimizer_step(theta, objective.evaluate(theta, half_rho, multipliers_), context);
    if (steps_ % period_ != 0) return step;

    const std::vector<Tensor> residuals = objective.fixed_residuals(step.parameters);
    for (int64_t k = objective.equations(); k < std::ssize(residuals); ++k) {
      // lambda <- lambda + rho r. Then rho doubles, unless the residual fell by a tenth.
      multipliers_[k] += 2 * half_rho[k] * residuals[k];
      const Tensor now = rms(residuals[k]);
      growth_[k] = at::where(now <= 0.9 * previous_rms_[k], growth_[k],
                             (2 * growth_[k]).clamp_max(max_growth_));
      previous_rms_[k] = now;
    }
    return step;
  }

  State state() const override {
    State state;
    state.put("steps", steps_);
    if (steps_ == 0) return state;
    state.put("growth", growth_);
    state.put("previous_rms", previous_rms_);
    for (std::size_t k = 0; k < multipliers_.size(); ++k) state.put(name(k), multipliers_[k]);
    return state;
  }

  void restore(const State& state) override {
    steps_ = state.count("steps");
    if (steps_ == 0) return;
    growth_ = state.at("growth").clone().to(device_);
    previous_rms_ = state.at("previous_rms").clone().to(device_);
    multipliers_.resize(growth_.size(0));
    for (std::size_t k = 0; k < multipliers_.size(); ++k)
      multipliers_[k] = state.at(name(k)).clone().to(device_);
  }

 private:
  static Tensor rms(const Tensor& r) { return r.to(at::kDouble).square().mean().sqrt(); }
  static std::string name(std::size_t family) { return "multipliers/" + std::to_string(family); }

  int64_t period_;
  double max_growth_;
  at::Device device_;
  int64_t steps_ = 0;
  std::vector<Tensor> multipliers_;
  Tensor growth_;  ///< rho_k over its starting value. Shape: [K].
  Tensor previous_rms_;
};

}  // namespace

MethodMaker read_augmented_lagrangian(const Settings& constants) {
  const int64_t period = constants.integer("every", 100, {.min = 1});
  const double max_growth = constants.number("max_growth", 100, {.min = 1});
  return [=](at::Device device) {
    return std::make_unique<AugmentedLagrangian>(period, max_growth, device);
  };
}

}  // namespace residua
