// Gradient descent without momentum: s = -eta G, so B = eta I.

#include "optim/optimizer.hpp"

namespace residua {
namespace {

class Sgd final : public Optimizer {
 public:
  Proposal propose(const Tensor& gradient, double rate) override {
    Proposal proposal{.step = gradient * -rate, .direction = gradient};
    if (rate > 0) {
      proposal.metric = [rate](const Tensor& v) { return rate * v; };
      proposal.factored = {.scale = rate};
      proposal.valid = gradient.isfinite().all();
    }
    return proposal;
  }

  State state() const override { return {}; }
  void restore(const State& /*state*/) override {}
};

}  // namespace

OptimizerMaker read_sgd(const Settings& /*constants*/) {
  return [](const OptimizerSite& /*site*/) { return std::make_unique<Sgd>(); };
}

}  // namespace residua
