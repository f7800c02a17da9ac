#include "operators/unet_training.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "core/device.hpp"
#include "operators/adamw.hpp"

namespace residua {
namespace {

/// sum_k MSE(step(window_k), frame_k) over the graded steps. `seen` are the frames as the network
/// is given them.
template <class Step>
Tensor summed_errors(const Step& step, int64_t history, const Tensor& frames, const Tensor& seen,
                     const RolloutStrategy& strategy, const UnetRecipe& recipe) {
  const int64_t end = frames.size(1);
  const int64_t first_graded = end - recipe.graded_steps(strategy, end - history);
  const auto frame = [](const Tensor& all, int64_t k) {
    return frames_as_channels(all.narrow(1, k, 1));
  };

  Tensor window = frames_as_channels(seen.narrow(1, 0, history));
  Tensor loss = at::zeros({}, frames.options());
  for (int64_t k = history; k < end; ++k) {
    const c10::AutoGradMode gradients(c10::GradMode::is_enabled() && k >= first_graded);
    const Tensor predicted = step(window);
    if (k >= first_graded) loss = loss + at::mse_loss(predicted, frame(frames, k));
    window = slide_window(window, strategy.sees_truth ? frame(seen, k) : predicted);
  }
  return loss;
}

/// Shapes: [batch] -> [batch, frames, grid, fields].
Tensor read_batch(const Trajectories& trajectories, const Tensor& rows, const Stepper& network) {
  std::vector<Tensor> batch;
  batch.reserve(rows.size(0));
  for (const Tensor& row : rows.unbind()) batch.push_back(trajectories.read(row.item<int64_t>()));
  return upload(at::stack(batch), network.options());
}

State initial_tensors(const UnetProblem& problem, const RandomStream& random) {
  if (!problem.substitute) return initial_unet(problem.sizes, random, problem.recipe.precision);
  State tensors;
  for (const auto& [name, weight] : problem.substitute->initial_weights(random)) {
    tensors.put(name, weight.to(problem.recipe.precision));
  }
  return tensors;
}

/// A network in training, with all that it needs to carry on after any batch.
class UnetRun {
 public:
  UnetRun(const UnetProblem& problem, const RandomStream& random, at::Device device)
      : problem_(problem),
        random_(random),
        network_(problem.network(initial_tensors(problem, random.child("weights")), device)),
        optimizer_(network_->weights(), problem.recipe.weight_decay, WeightDecay::coupled),
        total_(at::zeros({}, network_->options())) {
    for (const auto& [name, weight] : network_->weights()) weight.requires_grad_();
  }

  bool is_finished() const { return epoch() > problem_.recipe.epochs; }
  const UnetFit& fit() const { return fit_; }

  double share_done() const {
    const double within = static_cast<double>(seen_) / static_cast<double>(problem_.training.count);
    return (static_cast<double>(epoch() - 1) + within) /
           static_cast<double>(problem_.recipe.epochs);
  }

  /// One batch, and after an epoch's last one the validation.
  void advance() {
    const UnetRecipe& recipe = problem_.recipe;
    const Tensor order = random_.child("order").child(epoch()).permutation(problem_.training.count);
    const Tensor rows = order.slice(0, seen_, seen_ + recipe.batch);
    const Tensor loss =
        training_loss(*network_, read_batch(problem_.training, rows, *network_), problem_.strategy,
                      recipe, random_.child("noise").child(epoch()).child(seen_));
    loss.backward();
    optimizer_.step(std::ldexp(recipe.rate, -static_cast<int>((epoch() - 1) / recipe.halve_every)));
    total_ += loss.detach() * rows.size(0);
    seen_ += rows.size(0);
    if (seen_ == problem_.training.count) close_epoch();
  }

  State state() const {
    State state;
    state.put("optimizer", optimizer_.state());
    state.put("statistics", snapshot(network_->statistics()));
    state.put("seen", seen_);
    state.put("total", total_);
    state.put("best", fit_.tensors);
    state.put("best_epoch", fit_.best_epoch);
    state.put("losses", at::tensor(fit_.losses, at::kDouble));
    state.put("validation_losses", at::tensor(fit_.validation_losses, at::kDouble));
    return state;
  }

  void restore(const State& state) {
    optimizer_.restore(state.part("optimizer"));
    for (const auto& [name, statistic] : network_->statistics()) {
      statistic.copy_(state.at("statistics/" + name));
    }
    seen_ = state.count("seen");
    state.copy_to("total", total_);
    fit_ = {.tensors = state.part("best"),
            .best_epoch = state.count("best_epoch"),
            .losses = read_back(state.at("losses")),
            .validation_losses = read_back(state.at("validation_losses"))};
  }

 private:
  /// The one under way, from 1.
  int64_t epoch() const { return std::ssize(fit_.losses) + 1; }

  void close_epoch() {
    const double loss =
        validation_loss(*network_, problem_.validation, problem_.strategy, problem_.recipe);
    const double best =
        fit_.best_epoch > 0 ? fit_.validation_losses[fit_.best_epoch - 1] : HUGE_VAL;
    if (loss < best) fit_.best_epoch = epoch();
    if (loss < best || fit_.best_epoch == 0) fit_.tensors = network_->state();
    fit_.validation_losses.push_back(loss);
    fit_.losses.push_back(read_back(total_ / seen_).front());
    total_.zero_();
    seen_ = 0;
  }

  const UnetProblem& problem_;
  RandomStream random_;
  std::unique_ptr<Stepper> network_;
  AdamW optimizer_;
  int64_t seen_ = 0;  // Trajectories of this epoch so far.
  Tensor total_;      // The sum of their losses.
  UnetFit fit_;
};

}  // namespace

UnetRecipe::UnetRecipe(const Settings& settings)
    : epochs(settings.integer("epochs", 500, {.min = 1, .max = 1e6})),
      batch(settings.integer("batch", 5, {.min = 1, .max = 1e6})),
      rate(settings.number("lr", 1e-3, positive)),
      halve_every(settings.integer("halve_every", 100, {.min = 1})),
      weight_decay(settings.number("weight_decay", 1e-4, non_negative)),
      noise(settings.number("noise", 1e-3, non_negative)),
      pushforward_steps(settings.integer("pushforward_steps", 20, {.min = 1})),
      precision(settings.choice("precision", "float32", {"float32", "float64"}) == "float32"
                    ? at::kFloat
                    : at::kDouble) {}

std::unique_ptr<Stepper> UnetProblem::network(const State& tensors, at::Device device) const {
  if (!substitute) return std::make_unique<Unet>(tensors, device);
  return std::make_unique<OperatorStepper>(substitute, sizes.inputs / sizes.outputs, tensors,
                                           device);
}

int64_t UnetRecipe::graded_steps(const RolloutStrategy& strategy, int64_t steps) const {
  return strategy.pushes_forward ? std::min(pushforward_steps, steps) : steps;
}

Tensor training_loss(Stepper& network, const Tensor& frames, const RolloutStrategy& strategy,
                     const UnetRecipe& recipe, RandomStream noise) {
  const Tensor seen = strategy.sees_truth
                          ? frames + recipe.noise * noise.normal(frames.sizes(), frames.options())
                          : frames;
  return summed_errors([&](const Tensor& window) { return network.forward_training(window); },
                       network.history(), frames, seen, strategy, recipe);
}

double validation_loss(const Stepper& network, const Trajectories& trajectories,
                       const RolloutStrategy& strategy, const UnetRecipe& recipe) {
  const c10::NoGradGuard no_grad;
  Tensor total = at::zeros({}, network.options());
  for (const Tensor& rows : at::arange(trajectories.count, at::kLong).split(recipe.batch)) {
    const Tensor frames = read_batch(trajectories, rows, network);
    total +=
        rows.size(0) * summed_errors([&](const Tensor& window) { return network.forward(window); },
                                     network.history(), frames, frames, strategy, recipe);
  }
  return read_back(total / trajectories.count).front();
}

UnetFit fit_unet(const UnetProblem& problem, const RandomStream& random, at::Device device,
                 const Progress& progress, const Checkpoints& checkpoints) {
  const FlushDenormals flush;
  UnetRun run(problem, random, device);
  if (checkpoints.resumed) run.restore(*checkpoints.resumed);
  while (!run.is_finished()) {
    run.advance();
    const std::vector<double>& losses = run.fit().validation_losses;
    progress(run.share_done(), losses.empty() ? ""
                                              : std::format("epoch {}, validation loss {:.2e}",
                                                            losses.size(), losses.back()));
    if (!run.is_finished()) checkpoints.offer([&] { return run.state(); });
  }
  return run.fit();
}

}  // namespace residua
