#include "nets/weights.hpp"

#include <mutex>

namespace residua {

struct Weights::Transposes {
  std::once_flag made;
  Tensor flat;  ///< Each matrix where its original lies in the weights.
};

Weights::Weights(const Network& network, Tensor theta)
    : network_(&network), theta_(std::move(theta)), transposes_(std::make_shared<Transposes>()) {
  require_shape(theta_, {network.layout().size()}, "parameters");
  for (const Node& node : network.nodes()) {
    const auto* layer = std::get_if<Dense>(&node);
    if (layer && layer->g) factorised_.push_back(layer);
  }
  flat_ = factorised_.empty() ? theta_ : theta_.clone();
  for (const Dense* layer : factorised_) layer->weight.of(flat_).mul_(layer->g->of(theta_));
}

Tensor Weights::transposed(const Slot& weight) const {
  if (!flat_.is_cpu()) return weight.of(flat_).t();
  const auto turned = [&](const Slot& slot) {
    return slot.of(transposes_->flat).view({slot.shape[1], slot.shape[0]});
  };
  std::call_once(transposes_->made, [&] {
    transposes_->flat = at::empty_like(flat_);
    for (const Node& node : network_->nodes()) {
      const auto* layer = std::get_if<Dense>(&node);
      if (layer) turned(layer->weight).copy_(layer->weight.of(flat_).t());
    }
  });
  return turned(weight);
}

std::optional<Weights::Factors> Weights::factors_of(const Slot& weight) const {
  for (const Dense* layer : factorised_) {
    if (layer->weight.offset != weight.offset) continue;
    return Factors{.g = layer->g->of(theta_), .v = weight.of(theta_), .g_slot = *layer->g};
  }
  return std::nullopt;
}

Tensor Weights::push(const Tensor& v) const {
  Tensor w = factorised_.empty() ? v : v.clone();
  for (const Dense* layer : factorised_) {
    // dW = g dV + V dg
    layer->weight.of(w)
        .mul_(layer->g->of(theta_))
        .addcmul_(layer->weight.of(theta_), layer->g->of(v));
  }
  return w;
}

Tensor Weights::pull(const Tensor& q) const {
  Tensor v = factorised_.empty() ? q : q.clone();
  for (const Dense* layer : factorised_) {
    // dg_j = sum_i V_ij dW_ij,  dV = g dW
    layer->g->of(v).copy_((layer->weight.of(theta_) * layer->weight.of(q)).sum(0));
    layer->weight.of(v).mul_(layer->g->of(theta_));
  }
  return v;
}

}  // namespace residua
