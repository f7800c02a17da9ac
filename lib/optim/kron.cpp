// Li, "Preconditioned Stochastic Gradient Descent", with Kronecker factors that whiten the
// momentum.

#include <algorithm>
#include <cmath>

#include "core/graph.hpp"
#include "optim/kron_preconditioner.hpp"
#include "optim/optimizer.hpp"

namespace residua {
namespace {

enum class Clip {
  /// Each tensor's step has an RMS of at most 1.1. That is one number, which folds into the metric.
  rms,
  /// The whole step has an RMS of at most 1, and each entry is then clamped to [-1, 1]. No linear
  /// metric explains a clamp, so the optimizer disowns its metric whenever one binds.
  elementwise,
};

struct KronConstants {
  double b1;
  double refit_rate;
  Clip clip;
};

/// Every tensor's preconditioner on its part of a vector. Shapes: [P] -> [P].
Tensor precondition(const std::vector<KronPreconditioner>& blocks, const Tensor& v) {
  std::vector<Tensor> parts;
  parts.reserve(blocks.size());
  for (const KronPreconditioner& block : blocks)
    parts.push_back(block.apply(block.slot.of(v).flatten()));
  return at::cat(parts);
}

Tensor rms(const Tensor& x) { return x.square().mean().sqrt(); }

class Kron final : public Optimizer {
 public:
  Kron(KronConstants constants, const OptimizerSite& site)
      : constants_(constants),
        random_(site.random),
        m_(at::zeros({site.layout.size()}, site.options)) {
    for (const Slot& slot : site.layout.slots()) blocks_.emplace_back(slot, site.options);
  }

  Proposal propose(const Tensor& gradient, double rate) override {
    ++k_;
    // mh = m / (1 - b1^k)
    m_.lerp_(gradient, 1 - constants_.b1);
    const Tensor direction = m_ / (1 - std::pow(constants_.b1, k_));
    // The factors are refitted on every step at first, and in the end on every 34th.
    const double frequency = std::clamp(std::exp(-0.001 * (k_ - 500)), 0.03, 1.0);
    if (++since_refit_ >= 1 / frequency) refit(direction);

    // s = -eta clip(Q1'Q1 mh Q2'Q2)
    const auto [p, shrink] = preconditioned(direction);
    const Tensor shrunk = p * shrink;
    const bool clamps = constants_.clip == Clip::elementwise;
    Proposal proposal{.step = (clamps ? shrunk.clamp(-1, 1) : shrunk) * -rate,
                      .direction = direction};
    if (rate > 0) {
      proposal.metric = [blocks = blocks_, scale = rate * shrink](const Tensor& v) {
        return precondition(blocks, v).mul_(scale);
      };
      proposal.factored = {.scale = rate};
      for (const KronPreconditioner& block : blocks_) {
        const int64_t offset = block.slot.offset;
        proposal.factored->blocks[offset] = {.s = shrink[offset], .factors = block.factors};
      }
      const Tensor largest = shrunk.abs().max();
      proposal.valid = (shrink.min() > 0) & (clamps ? largest <= 1 : largest.isfinite());
    }
    return proposal;
  }

  State state() const override {
    State state;
    state.put("k", k_);
    state.put("since_refit", since_refit_);
    state.put("m", m_);
    for (const KronPreconditioner& block : blocks_) {
      for (std::size_t i = 0; i < block.factors.size(); ++i)
        state.put(name(block, i), block.factors[i]);
    }
    return state;
  }

  void restore(const State& state) override {
    k_ = state.count("k");
    since_refit_ = state.count("since_refit");
    state.copy_to("m", m_);
    for (KronPreconditioner& block : blocks_) {
      for (std::size_t i = 0; i < block.factors.size(); ++i) {
        block.factors[i] = at::empty(block.factors[i].sizes(), m_.options());
        state.copy_to(name(block, i), block.factors[i]);
      }
    }
  }

 private:
  static std::string name(const KronPreconditioner& block, std::size_t factor) {
    return block.slot.name + "/q" + std::to_string(factor + 1);
  }

  void refit(const Tensor& direction) {
    since_refit_ = 0;
    RandomStream random = random_.child(k_);
    const bool rebalances = random.uniform() < 0.01;
    const Tensor noise = random.normal(m_.sizes(), m_.options());
    for (KronPreconditioner& block : blocks_) {
      if (rebalances) block.rebalance();
      // A little noise, the root of float32's epsilon, keeps the factors bounded at low rank.
      const Tensor mh = block.slot.of(direction).flatten();
      const Tensor z = block.slot.of(noise).flatten();
      block.refit(mh + 3.4527e-4 * mh.abs().mean() * z, z, constants_.refit_rate);
    }
  }

  /// p and its `shrink_factors`, as one graph.
  std::pair<Tensor, Tensor> preconditioned(const Tensor& direction) {
    Replayed::Tensors inputs{direction};
    for (const KronPreconditioner& block : blocks_) {
      inputs.insert(inputs.end(), block.factors.begin(), block.factors.end());
    }
    const Replayed::Tensors results = graph_(inputs, [this](const Replayed::Tensors& given) {
      std::vector<KronPreconditioner> blocks = blocks_;
      auto next = given.begin();
      for (KronPreconditioner& block : blocks) {
        for (Tensor& factor : block.factors) factor = *++next;
      }
      const Tensor p = precondition(blocks, given.front());
      return Replayed::Tensors{p, shrink_factors(p)};
    });
    return {results[0], results[1]};
  }

  /// The factor by which the clip scales each entry of p. Shapes: [P] -> [P].
  Tensor shrink_factors(const Tensor& p) const {
    if (constants_.clip == Clip::elementwise) return rms(p).clamp_min(1).reciprocal().expand_as(p);
    Tensor factors = at::empty_like(p);
    for (const KronPreconditioner& block : blocks_) {
      block.slot.of(factors).copy_((rms(block.slot.of(p)) / 1.1).clamp_min(1).reciprocal());
    }
    return factors;
  }

  KronConstants constants_;
  RandomStream random_;
  int64_t k_ = 0;
  int64_t since_refit_ = 0;
  Tensor m_;
  std::vector<KronPreconditioner> blocks_;
  Replayed graph_;
};

}  // namespace

OptimizerMaker read_kron(const Settings& constants) {
  const KronConstants kron{
      .b1 = constants.number("b1", 0.9, below_one),
      .refit_rate = constants.number("refit_rate", 0.1, {.min = 0, .max = 0.5}),
      .clip = constants.choice("clip", "rms", {"rms", "elementwise"}) == "rms" ? Clip::rms
                                                                               : Clip::elementwise};
  return [kron](const OptimizerSite& site) { return std::make_unique<Kron>(kron, site); };
}

}  // namespace residua
