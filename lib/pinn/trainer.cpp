#include "pinn/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/device.hpp"
#include "equation/trained_form.hpp"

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

Trainer::Posed::Posed(const Trainer& trainer)
    : problem(as_trained(trainer.recipe_.schedule.problem_of(trainer.problem_, trainer.current_))),
      network(window_network(trainer.problem_, trainer.recipe_, trainer.current_.window)),
      handover(trainer.finished_.empty()
                   ? Handover()
                   : predicted_by(window_network(trainer.problem_, trainer.recipe_,
                                                 trainer.current_.window - 1),
                                  trainer.finished_.back().parameters, problem)),
      objective(problem, network, trainer.recipe_.batch, trainer.options_, handover),
      constraints(problem, network, trainer.weights_, trainer.options_, handover) {}

Trainer::Trainer(const Problem& problem, const Recipe& recipe, at::Device device)
    : problem_(problem),
      recipe_(recipe),
      options_(at::device(device).dtype(recipe.precision)),
      random_(recipe.seed),
      fork_(recipe.fork),
      finite_steps_(at::zeros({}, options_.dtype(at::kLong))),
      method_(recipe.method(device)) {
  begin_window();
  posed_ = std::make_unique<Posed>(*this);
}

void Trainer::begin_window() {
  const auto stream = [&](std::string_view purpose) {
    return current_.window == 0 ? random_.child(purpose)
                                : random_.child(purpose).child(current_.window);
  };
  theta_ = recipe_.network.initial_parameters(stream("parameters")).to(options_);
  if (current_.window < std::ssize(recipe_.start)) theta_.copy_(recipe_.start[current_.window]);
  if (!finished_.empty()) {
    for (const Slot& unknown : recipe_.network.unknowns()) {
      unknown.of(theta_).copy_(unknown.of(finished_.back().parameters));
    }
  }
  averaged_ = theta_.clone();
  weights_ = starting_weights(problem_, recipe_.batch).to(options_.device());
  losses_ = at::zeros_like(weights_);
  optimizer_ = recipe_.optimizer(
      {.layout = recipe_.network.layout(), .options = options_, .random = stream("optimizer")});
}

void Trainer::move_towards(Stage stage) {
  if (stage == current_) return;
  current_.level = stage.level;
  stage_began_ = steps_done_;
  if (stage.window > current_.window) {
    finished_.push_back({theta_, averaged_});
    ++current_.window;
    window_began_ = steps_done_;
    begin_window();
    method_->restart();
  }
  posed_ = std::make_unique<Posed>(*this);
}

bool Trainer::is_warm(int64_t step, double position) const {
  if (!recipe_.warm_start) return true;
  if (recipe_.fork != Recipe::half_time) return step - window_began_ >= recipe_.fork;
  return step > window_began_ && recipe_.forks_by_clock(position);
}

void Trainer::step_at(double position) {
  const FlushDenormals flush;
  move_towards(recipe_.schedule.stage_at(position, recipe_.steps));
  const Workspace::Use reuse(workspace_);
  const int64_t n = steps_done_++;
  if (recipe_.forks_by_clock(position)) fork_ = std::min(fork_, n);
  PinnObjective& objective = posed_->objective;
  // A method has random streams of its own, so a native run and its ORACLE twin see the same
  // batches.
  objective.draw(random_.child("batch").child(n));
  const StepContext context{.objective = objective,
                            .constraints = posed_->constraints,
                            .optimizer = *optimizer_,
                            .weights = weights_,
                            .rate = recipe_.rate(position),
                            .random = random_.child("method").child(n)};
  const bool has_forked = n >= fork_ && is_warm(n, position);
  const Step step =
      has_forked ? method_->step(theta_, context) : Step(native_step(theta_, context));
  theta_ = step.parameters;
  losses_ = step.losses;

  const bool is_frozen = has_forked && method_->freezes_weights();
  if (recipe_.balancing && !is_frozen && (n - stage_began_) % recipe_.balancing->every == 0) {
    const int64_t first = objective.families_outside();
    const Tensor inside = weights_.slice(0, first);
    inside.copy_(recipe_.balancing->rebalanced(
        inside, objective.by_family(theta_).gradients.slice(0, first)));
  }
  // Divided as Adam's moments are, so that the starting parameters leave no trace.
  const int64_t averaged = steps_done_ - window_began_;
  if (has_forked && !method_->is_averaged()) {
    averaged_.copy_(theta_);
  } else {
    averaged_.lerp_(theta_, (1 - average_decay) / (1 - std::pow(average_decay, averaged)));
  }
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
  if (recipe_.seconds) state.put("fork", fork_);
  if (!recipe_.schedule.has_stages()) return state;
  state.put("window", current_.window);
  // The stored format calls a level "stage", and a stage "leg".
  state.put("stage", current_.level);
  state.put("window_began", window_began_);
  state.put("leg_began", stage_began_);
  for (int64_t w = 0; w < current_.window; ++w) {
    state.put(std::format("windows/{}/parameters", w), finished_[w].parameters);
    state.put(std::format("windows/{}/averaged_parameters", w), finished_[w].averaged_parameters);
  }
  return state;
}

void Trainer::restore(const State& state) {
  steps_done_ = state.count("steps");
  if (recipe_.seconds) fork_ = state.count("fork");
  if (recipe_.schedule.has_stages()) {
    current_ = {.window = state.count("window"), .level = state.count("stage")};
    window_began_ = state.count("window_began");
    stage_began_ = state.count("leg_began");
    finished_.clear();
    for (int64_t w = 0; w < current_.window; ++w) {
      Finished& window = finished_.emplace_back(at::empty_like(theta_), at::empty_like(theta_));
      state.copy_to(std::format("windows/{}/parameters", w), window.parameters);
      state.copy_to(std::format("windows/{}/averaged_parameters", w), window.averaged_parameters);
    }
    begin_window();
    const FlushDenormals flush;  // As when the stage began.
    posed_ = std::make_unique<Posed>(*this);
  }
  state.copy_to("finite_steps", finite_steps_);
  state.copy_to("parameters", theta_);
  state.copy_to("averaged_parameters", averaged_);
  state.copy_to("weights", weights_);
  state.copy_to("losses", losses_);
  optimizer_->restore(state.part("optimizer"));
  if (steps_done_ > fork_) method_->restore(state.part("method"));
}

}  // namespace residua
