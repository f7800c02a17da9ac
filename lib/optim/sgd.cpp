// Gradient descent without momentum: s = -eta u, so B = eta I. The direction u is the gradient,
// shortened to the length `clip` if that is given.

#include "optim/optimizer.hpp"

namespace residua {
namespace {

class Sgd final : public Optimizer {
 public:
  explicit Sgd(std::optional<double> clip) : clip_(clip) {}

  Proposal propose(const Tensor& gradient, double rate) override {
    const Tensor u =
        clip_ ? gradient * (*clip_ / dot64(gradient, gradient).sqrt()).clamp_max(1) : gradient;
    Proposal proposal{.step = u * -rate, .direction = u};
    if (rate > 0) {
      proposal.metric = [rate](const Tensor& v) { return rate * v; };
      proposal.factored = {.scale = rate};
      proposal.valid = gradient.isfinite().all();
    }
    return proposal;
  }

  State state() const override { return {}; }
  void restore(const State& /*state*/) override {}

 private:
  std::optional<double> clip_;
};

}  // namespace

OptimizerMaker read_sgd(const Settings& constants) {
  std::optional<double> clip = constants.number("clip", 0, non_negative);
  if (clip == 0) {
    clip.reset();
    constants.leave_out("clip");
  }
  return [clip](const OptimizerSite& /*site*/) { return std::make_unique<Sgd>(clip); };
}

}  // namespace residua
