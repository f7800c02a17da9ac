#include "operators/fitting.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

#include "core/device.hpp"

namespace residua {
namespace {

/// LibTorch's fused AdamW, with its usual moment constants, over leaves that hold gradients.
class AdamW {
 public:
  AdamW(const OperatorWeights& weights, double weight_decay) : weight_decay_(weight_decay) {
    for (const auto& [name, weight] : weights) {
      weights_.push_back(weight);
      means_.push_back(at::zeros_like(weight));
      squares_.push_back(at::zeros_like(weight));
    }
    count_ = at::zeros({}, weights_.front().options().dtype(at::kFloat));
  }

  /// Uses the gradients up.
  void step(double rate) {
    const c10::NoGradGuard no_grad;
    std::vector<Tensor> gradients;
    gradients.reserve(weights_.size());
    for (const Tensor& weight : weights_) {
      gradients.push_back(std::exchange(weight.mutable_grad(), Tensor()));
    }
    count_ += 1;
    at::_fused_adamw_(weights_, gradients, means_, squares_, {},
                      std::vector<Tensor>(weights_.size(), count_), rate, /*beta1=*/0.9,
                      /*beta2=*/0.999, weight_decay_, /*eps=*/1e-8, /*amsgrad=*/false,
                      /*maximize=*/false);
  }

 private:
  double weight_decay_;
  std::vector<Tensor> weights_;
  std::vector<Tensor> means_;
  std::vector<Tensor> squares_;
  Tensor count_;
};

State snapshot(const OperatorWeights& weights) {
  State state;
  for (const auto& [name, weight] : weights) state.put(name, weight);
  return state;
}

}  // namespace

FitRecipe::FitRecipe(const Settings& settings)
    : epochs(settings.integers("epochs", {20, 40}, {.min = 1, .max = 1e6})),
      batch(settings.integer("batch", 32, {.min = 1})),
      rate(settings.number("lr", 2e-3, positive)),
      halve_every(settings.integer("halve_every", 10, {.min = 1})),
      weight_decay(settings.number("weight_decay", 1e-4, non_negative)),
      precision(settings.choice("precision", "float32", {"float32", "float64"}) == "float32"
                    ? at::kFloat
                    : at::kDouble) {
  if (epochs.empty() || std::ranges::adjacent_find(epochs, std::greater_equal()) != epochs.end()) {
    throw settings.error("epochs", "found " + describe(Value::array_of(epochs)),
                         "list the epochs at which a run is saved in rising order, as in [20, 40]");
  }
}

double FitRecipe::rate_in(int64_t epoch) const {
  const int64_t halvings = (epoch - 1) / halve_every;
  return std::ldexp(rate, -static_cast<int>(halvings));
}

Tensor Surrogate::predict(const State& weights, const Tensor& channels, at::Device device) const {
  constexpr int64_t batch = 64;
  const c10::NoGradGuard no_grad;
  OperatorWeights placed;
  for (const auto& [name, weight] : weights.entries()) placed[name] = weight.to(device);
  const at::TensorOptions options = placed.begin()->second.options();
  std::vector<Tensor> outputs;
  for (const Tensor& part : channels.split(batch)) {
    outputs.push_back(network.forward(placed, part.to(options)).to(at::kCPU, at::kDouble));
  }
  return generator.decode(channels.to(at::kDouble), at::cat(outputs));
}

Fit fit_operator(const Surrogate& surrogate, const Examples& examples, const FitRecipe& recipe,
                 const RandomStream& random, at::Device device, const Progress& progress) {
  const FlushDenormals flush;
  const at::TensorOptions options = at::TensorOptions(device).dtype(recipe.precision);
  const Tensor channels = examples.channels.to(options);
  const Tensor targets = examples.targets.to(options);
  const int64_t count = channels.size(0);

  OperatorWeights weights = surrogate.network.initial_weights(random.child("weights"));
  for (auto& [name, weight] : weights) weight = weight.to(options).requires_grad_();
  AdamW optimizer(weights, recipe.weight_decay);

  Fit fit;
  const int64_t last = recipe.epochs.back();
  for (int64_t epoch = 1; epoch <= last; ++epoch) {
    const Tensor order = random.child("order").child(epoch).permutation(count).to(device);
    Tensor total = at::zeros({}, options);
    for (const Tensor& rows : order.split(recipe.batch)) {
      const Tensor x = channels.index_select(0, rows);
      const Tensor predicted = surrogate.generator.decode(x, surrogate.network.forward(weights, x));
      const Tensor loss = at::mse_loss(predicted, targets.index_select(0, rows));
      loss.backward();
      optimizer.step(recipe.rate_in(epoch));
      total += loss.detach() * rows.size(0);
    }
    fit.losses.push_back(read_back(total / count).front());
    if (std::ranges::binary_search(recipe.epochs, epoch)) {
      fit.checkpoints.push_back(snapshot(weights));
    }
    progress(static_cast<double>(epoch) / static_cast<double>(last),
             std::format("epoch {}, loss {:.2e}", epoch, fit.losses.back()));
  }
  return fit;
}

}  // namespace residua
