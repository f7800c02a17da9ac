#include "operators/adamw.hpp"

#include <c10/core/GradMode.h>

#include <utility>

namespace residua {

AdamW::AdamW(const OperatorWeights& weights, double weight_decay, WeightDecay decay)
    : weight_decay_(weight_decay), decay_(decay) {
  for (const auto& [name, weight] : weights) {
    names_.push_back(name);
    weights_.push_back(weight);
    means_.push_back(at::zeros_like(weight));
    squares_.push_back(at::zeros_like(weight));
  }
  count_ = at::zeros({}, weights_.front().options().dtype(at::kFloat));
}

void AdamW::step(double rate) {
  const c10::NoGradGuard no_grad;
  std::vector<Tensor> gradients;
  gradients.reserve(weights_.size());
  for (const Tensor& weight : weights_) {
    gradients.push_back(std::exchange(weight.mutable_grad(), Tensor()));
  }
  count_ += 1;
  const auto fused =
      decay_ == WeightDecay::coupled ? at::_ops::_fused_adam_::call : at::_ops::_fused_adamw_::call;
  fused(weights_, gradients, means_, squares_, {}, std::vector<Tensor>(weights_.size(), count_),
        rate, /*beta1=*/0.9, /*beta2=*/0.999, weight_decay_, /*eps=*/1e-8, /*amsgrad=*/false,
        /*maximize=*/false, /*grad_scale=*/std::nullopt, /*found_inf=*/std::nullopt);
}

State AdamW::state() const {
  State state;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    state.put("weights/" + names_[i], weights_[i]);
    state.put("means/" + names_[i], means_[i]);
    state.put("squares/" + names_[i], squares_[i]);
  }
  state.put("steps", count_);
  return state;
}

void AdamW::restore(const State& state) {
  const c10::NoGradGuard no_grad;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    state.copy_to("weights/" + names_[i], weights_[i]);
    state.copy_to("means/" + names_[i], means_[i]);
    state.copy_to("squares/" + names_[i], squares_[i]);
  }
  state.copy_to("steps", count_);
}

State snapshot(const OperatorWeights& weights) {
  State state;
  for (const auto& [name, weight] : weights) state.put(name, weight);
  return state;
}

}  // namespace residua
