// The ranking paper fixes four runs of 40 epochs, each saved at epochs 20 and 40. The rest of the
// recipe is ours.

#include "operators/fitting.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

#include "core/device.hpp"
#include "operators/adamw.hpp"

namespace residua {
namespace {

std::string saved_name(std::size_t index) { return std::format("saved/{}", index); }

/// A run between two epochs. Its batches are a function of the epoch, so they need no state.
State run_state(const AdamW& optimizer, const Fit& fit) {
  State state;
  state.put("optimizer", optimizer.state());
  state.put("losses", at::tensor(fit.losses, at::kDouble));
  for (std::size_t i = 0; i < fit.checkpoints.size(); ++i) {
    state.put(saved_name(i), fit.checkpoints[i]);
  }
  return state;
}

Fit fit_so_far(const State& state, const FitRecipe& recipe) {
  Fit fit{.losses = read_back(state.at("losses"))};
  for (const int64_t epoch : recipe.epochs) {
    if (epoch > std::ssize(fit.losses)) break;
    fit.checkpoints.push_back(state.part(saved_name(fit.checkpoints.size())));
  }
  return fit;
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
                 const RandomStream& random, at::Device device, const Progress& progress,
                 const Checkpoints& checkpoints) {
  const FlushDenormals flush;
  const at::TensorOptions options = at::TensorOptions(device).dtype(recipe.precision);
  const Tensor channels = examples.channels.to(options);
  const Tensor targets = examples.targets.to(options);
  const int64_t count = channels.size(0);

  OperatorWeights weights = surrogate.network.initial_weights(random.child("weights"));
  for (auto& [name, weight] : weights) weight = weight.to(options).requires_grad_();
  AdamW optimizer(weights, recipe.weight_decay);

  Fit fit;
  if (checkpoints.resumed) {
    optimizer.restore(checkpoints.resumed->part("optimizer"));
    fit = fit_so_far(*checkpoints.resumed, recipe);
  }
  const int64_t last = recipe.epochs.back();
  for (int64_t epoch = std::ssize(fit.losses) + 1; epoch <= last; ++epoch) {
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
    if (epoch < last) checkpoints.offer([&] { return run_state(optimizer, fit); });
  }
  return fit;
}

}  // namespace residua
