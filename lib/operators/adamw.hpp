#pragma once

#include "core/state.hpp"
#include "operators/network.hpp"

namespace residua {

/// How a weight decay `d` enters a step of rate `r`.
enum class WeightDecay {
  decoupled,  ///< w <- (1 - r d) w, as in PyTorch's AdamW.
  coupled,    ///< g <- g + d w, as in PyTorch's Adam.
};

/// LibTorch's fused Adam, with its usual moment constants, over named leaves that it updates in
/// place.
class AdamW {
 public:
  AdamW(const OperatorWeights& weights, double weight_decay,
        WeightDecay decay = WeightDecay::decoupled);

  /// Every weight must hold a gradient, which the step uses up.
  void step(double rate);

  /// The weights under `weights/`, their moments and the number of steps.
  State state() const;
  /// Overwrites all of those, the weights included.
  void restore(const State& state);

 private:
  double weight_decay_;
  WeightDecay decay_;
  std::vector<std::string> names_;
  std::vector<Tensor> weights_;
  std::vector<Tensor> means_;
  std::vector<Tensor> squares_;
  Tensor count_;
};

/// A copy of the weights, on the CPU.
State snapshot(const OperatorWeights& weights);

}  // namespace residua
