// Methods that minimise sum_k f_k w_k L_k, with the weights w_k frozen at the fork and factors f_k
// that follow the losses.

#include "methods/method.hpp"

namespace residua {
namespace {

/// What both methods remember, each [K]; undefined before the first step.
class Reweighting : public Method {
 public:
  explicit Reweighting(at::Device device) : device_(device) {}

  bool freezes_weights() const override { return true; }
  void restart() override { factors_ = first_losses_ = last_losses_ = Tensor(); }

  State state() const override {
    State state;
    if (!factors_.defined()) return state;
    state.put("factors", factors_);
    state.put("first_losses", first_losses_);
    state.put("last_losses", last_losses_);
    return state;
  }

  void restore(const State& state) override {
    if (state.entries().empty()) return;
    factors_ = state.at("factors").clone().to(device_);
    first_losses_ = state.at("first_losses").clone().to(device_);
    last_losses_ = state.at("last_losses").clone().to(device_);
  }

 protected:
  Tensor factors_;
  Tensor first_losses_;
  Tensor last_losses_;

 private:
  at::Device device_;
};

/// f_k = 1 + lambda_k, where lambda_k ascends until an initial or boundary family's loss is
/// `target` times its loss at the fork.
class PrimalDual final : public Reweighting {
 public:
  PrimalDual(double rate, double target, at::Device device)
      : Reweighting(device), rate_(rate), target_(target) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    if (!factors_.defined()) factors_ = at::ones_like(context.weights);
    const Evaluation now = context.objective.evaluate(theta, context.weights * factors_, {});
    last_losses_ = now.losses;
    if (!first_losses_.defined()) first_losses_ = now.losses;

    // lambda_k <- max(0, lambda_k + rate (L_k / L_k0 - target))
    const Tensor ascent =
        (rate_ * (last_losses_ / first_losses_ - target_)).masked_fill_(first_losses_ == 0, 0);
    ascent.slice(0, 0, context.objective.equations()).zero_();
    factors_ = (factors_ + ascent).clamp_min(1);
    return optimizer_step(theta, now, context);
  }

 private:
  double rate_;
  double target_;
};

struct RelobraloConstants {
  double temperature;
  double alpha;
  double rho;
};

/// Bischof and Kraus, "Multi-Objective Loss Balancing for Physics-Informed Deep Learning".
class Relobralo final : public Reweighting {
 public:
  Relobralo(RelobraloConstants constants, at::Device device)
      : Reweighting(device), constants_(constants) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    const auto [losses, gradients] = context.objective.by_family(theta);
    if (!factors_.defined()) {
      factors_ = at::ones_like(losses);
      first_losses_ = losses;
    } else {
      // f <- alpha (r f + (1 - r) bal(fork)) + (1 - alpha) bal(previous step),  r ~ Bernoulli(rho)
      const bool remembers = RandomStream(context.random).uniform() < constants_.rho;
      const Tensor history = remembers ? factors_ : balance(losses, first_losses_);
      factors_ = history.lerp(balance(losses, last_losses_), 1 - constants_.alpha);
    }
    last_losses_ = losses;
    const Tensor gradient = gradients.t().mv((context.weights * factors_).to(theta.dtype()));
    return optimizer_step(theta, {.losses = losses, .gradient = gradient}, context);
  }

 private:
  /// K softmax(L / (T L_then + 1e-12)), over the families that have a loss.
  Tensor balance(const Tensor& now, const Tensor& then) const {
    const Tensor absent = first_losses_ == 0;
    const Tensor progress = now / (constants_.temperature * then + 1e-12);
    const Tensor shares = progress.masked_fill(absent, -1e300).softmax(0) * (~absent).sum();
    return shares.masked_fill(absent, 1);
  }

  RelobraloConstants constants_;
};

}  // namespace

MethodMaker read_primal_dual(const Settings& constants) {
  const double rate = constants.number("rate", 0.01, non_negative);
  const double target = constants.number("target", 0.1, non_negative);
  return [=](at::Device device) { return std::make_unique<PrimalDual>(rate, target, device); };
}

MethodMaker read_relobralo(const Settings& constants) {
  constexpr Range share{.min = 0, .max = 1};
  const RelobraloConstants read{.temperature = constants.number("temperature", 0.1, positive),
                                .alpha = constants.number("alpha", 0.999, share),
                                .rho = constants.number("rho", 0.999, share)};
  return [read](at::Device device) { return std::make_unique<Relobralo>(read, device); };
}

}  // namespace residua
