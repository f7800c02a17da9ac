// Kingma and Ba, "Adam: A Method for Stochastic Optimization".

#include <cmath>

#include "optim/moments.hpp"
#include "optim/optimizer.hpp"

namespace residua {
namespace {

class Adam final : public Optimizer {
 public:
  Adam(MomentConstants constants, const OptimizerSite& site)
      : constants_(constants),
        m_(at::zeros({site.layout.size()}, site.options)),
        v_(at::zeros_like(m_)) {}

  Proposal propose(const Tensor& gradient, double rate) override {
    const double b1 = constants_.b1;
    const double b2 = constants_.b2;
    ++k_;
    // m <- b1 m + (1 - b1) G,  v <- b2 v + (1 - b2) G^2
    m_.lerp_(gradient, 1 - b1);
    v_.mul_(b2).addcmul_(gradient, gradient, 1 - b2);
    // s = -eta mhat / (sqrt(vhat) + eps)
    const Tensor direction = m_ / (1 - std::pow(b1, k_));
    const Tensor denominator = current_denominator();
    Proposal proposal{.step = (direction / denominator).mul_(-rate), .direction = direction};
    if (rate > 0) {
      proposal.metric = [scale = rate / denominator](const Tensor& v) { return scale * v; };
      proposal.valid = is_valid_denominator(denominator);
    }
    return proposal;
  }

  /// The metric's anisotropy: the spread of the denominator's entries.
  State describe_metric() const override {
    const Tensor sorted = std::get<0>(current_denominator().to(at::kDouble).sort());
    const auto quantile = [&](double share) {
      return sorted[std::lround(share * (sorted.size(0) - 1))];
    };
    State spread;
    spread.put("denominator_max_over_min", quantile(1) / quantile(0));
    spread.put("denominator_p95_over_p05", quantile(0.95) / quantile(0.05));
    return spread;
  }

  State state() const override {
    State state;
    state.put("k", k_);
    state.put("m", m_);
    state.put("v", v_);
    return state;
  }

  void restore(const State& state) override {
    k_ = state.count("k");
    state.copy_to("m", m_);
    state.copy_to("v", v_);
  }

 private:
  /// sqrt(vhat) + eps
  Tensor current_denominator() const {
    return (v_ / (1 - std::pow(constants_.b2, k_))).sqrt_().add_(constants_.eps);
  }

  MomentConstants constants_;
  int64_t k_ = 0;
  Tensor m_;
  Tensor v_;
};

}  // namespace

OptimizerMaker read_adam(const Settings& constants) {
  return [moments = MomentConstants::read(constants)](const OptimizerSite& site) {
    return std::make_unique<Adam>(moments, site);
  };
}

}  // namespace residua
