#include "pinn/trainer.hpp"

#include <cmath>

#include "core/device.hpp"

namespace residua {
namespace {

constexpr double average_decay = 0.99;

/// A family outside the objective has weight 1.
Tensor starting_weights(const Problem& problem, const BatchRule& rule) {
  std::vector<double> weights;
  weights.reserve(problem.families.size());
  for (const Family& family : problem.families) {
    weights.push_back(rule.physics || family.role != Role::equation ? family.weight : 1);
  }
  return at::tensor(weights);
}

}  // namespace

Trainer::Trainer(const Problem& problem, const Recipe& recipe, at::Device device)
    : recipe_(recipe),
      random_(recipe.seed),
      theta_(recipe.network.initial_parameters(random_.child("parameters"))
                 .to(device, recipe.precision)),
      averaged_(theta_.clone()),
      weights_(starting_weights(problem, recipe.batch).to(device)),
      losses_(at::zeros_like(weights_)),
      finite_steps_(at::zeros({}, at::device(device).dtype(at::kLong))),
      objective_(problem, recipe.network, recipe.batch, theta_.options()),
      constraints_(problem, recipe.network, weights_, theta_.options()),
      optimizer_(recipe.optimizer({.layout = recipe.network.layout(),
                                   .options = theta_.options(),
                                   .random = random_.child("optimizer")})),
      method_(recipe.method(device)) {}

void Trainer::step() {
  const FlushDenormals flush;
  const int64_t n = steps_done_++;
  objective_.draw(random_.child("batch").child(n));
  const StepContext context{.objective = objective_,
                            .constraints = constraints_,
                            .optimizer = *optimizer_,
                            .weights = weights_,
                            .rate = recipe_.schedule.rate(n),
                            .random = random_.child("method").child(n)};
  const Step step =
      n < recipe_.fork ? Step(native_step(theta_, context)) : method_->step(theta_, context);
  theta_ = step.parameters;
  losses_ = step.losses;

  const bool is_frozen = n >= recipe_.fork && method_->freezes_weights();
  if (recipe_.balancing && !is_frozen && n % recipe_.balancing->every == 0) {
    const int64_t first = objective_.families_outside();
    const Tensor inside = weights_.slice(0, first);
    inside.copy_(recipe_.balancing->rebalanced(
        inside, objective_.by_family(theta_).gradients.slice(0, first)));
  }
  // Divided as Adam's moments are, so that the starting parameters leave no trace.
  averaged_.lerp_(theta_, (1 - average_decay) / (1 - std::pow(average_decay, steps_done_)));
  finite_steps_ += (finite_steps_ == n) & (losses_.sum() + theta_.sum()).isfinite();
}

State Trainer::state() const {
  State state;
  state.put("steps", steps_done_);
  state.put("finite_steps", finite_steps_);
  state.put("parameters", theta_);
  state.put("averaged_parameters", averaged_);
  state.put("weights", weights_);
  state.put("losses", losses_);
  state.put("optimizer", optimizer_->state());
  state.put("method", method_->state());
  return state;
}

void Trainer::restore(const State& state) {
  steps_done_ = state.count("steps");
  state.copy_to("finite_steps", finite_steps_);
  state.copy_to("parameters", theta_);
  state.copy_to("averaged_parameters", averaged_);
  state.copy_to("weights", weights_);
  state.copy_to("losses", losses_);
  optimizer_->restore(state.part("optimizer"));
  if (steps_done_ > recipe_.fork) method_->restore(state.part("method"));
}

}  // namespace residua
