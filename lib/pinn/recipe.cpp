#include "pinn/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <numeric>

#include "equation/axes.hpp"
#include "equation/probe.hpp"
#include "equation/trained_form.hpp"
#include "nets/architectures.hpp"

namespace residua {
namespace {

constexpr Range batch_sizes{.min = 1, .max = 1 << 24};

RateSchedule read_rates(const Settings& train, int64_t steps) {
  // By default a run of any length is complete: it ends at 0.5% of the peak rate. A schedule
  // whose warm-up and decay are both given does not depend on the length, so it can be extended.
  const bool is_given = train.has("warmup") && train.has("decay_steps");
  RateSchedule schedule{.peak = train.number("lr", 3e-3, positive),
                        .warmup = train.integer("warmup", steps / 40, non_negative),
                        .hold = train.integer("hold", is_given ? 0 : steps / 5, non_negative),
                        .decay_steps = 0};
  const int64_t decaying = std::max<int64_t>(1, steps - schedule.warmup - schedule.hold);
  schedule.decay_steps = train.number("decay_steps", decaying / 50.0, positive);
  return schedule;
}

/// Whether `train.NAME` is on. If not, the table NAME, already checked, is left out.
bool is_switched_on(const Settings& root, const std::string& name, bool fallback) {
  const bool on = root.table("train").flag(name, fallback);
  if (!on) root.leave_out(name);
  return on;
}

std::optional<CausalWeighting> read_causal(const Problem& problem, const Settings& root) {
  const CausalWeighting causal{
      .chunks = root.table("causal").integer("chunks", 32, {.min = 1, .max = 4096}),
      .tolerance = root.table("causal").number("tolerance", 1, non_negative)};
  if (!is_switched_on(root, "causal", root.has("causal"))) return std::nullopt;
  if (!problem.has_time()) {
    throw root.table("train").error("causal", "the problem has no time", "set causal = false");
  }
  return causal;
}

std::optional<Balancing> read_balancing(const Settings& root) {
  const Balancing balancing{.every = root.table("balance").integer("every", 1000, {.min = 1}),
                            .momentum = root.table("balance").number("momentum", 0.9, below_one)};
  return is_switched_on(root, "balance", true) ? std::optional(balancing) : std::nullopt;
}

BatchRule read_batch(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  BatchRule rule{
      .interior = train.integer("batch", 1024, batch_sizes),
      .conditions = train.integer("condition_batch", 512, {.min = 0, .max = batch_sizes.max}),
      .min_nodes = train.integer("condition_nodes", problem.axes.size() < max_grid_axes ? 101 : 33,
                                 {.min = 2, .max = 4096}),
      .causal = read_causal(problem, root),
      .physics = train.flag("physics", true)};
  if (rule.causal) {
    const int64_t chunks = rule.causal->chunks;
    rule.interior = (rule.interior + chunks - 1) / chunks * chunks;
    train.record("batch", rule.interior);
  }
  if (!rule.physics && problem.families.back().role == Role::equation) {
    throw train.error("physics", "without the equations nothing is left to train on",
                      "set physics = true, or add conditions or [[data]]");
  }
  return rule;
}

std::optional<double> read_seconds(const Settings& train) {
  const double seconds = train.number("time", 1, positive);
  if (train.has("time")) return seconds;
  train.leave_out("time");
  return std::nullopt;
}

std::optional<int64_t> read_stop(const Settings& train, int64_t steps) {
  const int64_t stop = train.integer("stop", steps, {.min = 1, .max = static_cast<double>(steps)});
  if (stop < steps && train.has("time")) {
    throw train.error("stop", "`train.time` says when the run stops", "remove one of them");
  }
  if (stop < steps) return stop;
  train.leave_out("stop");
  return std::nullopt;
}

int64_t read_fork(const Settings& train, int64_t steps) {
  const int64_t fork = train.integer("fork", steps / 2, non_negative);
  if (train.has("time")) {
    if (train.has("fork")) return fork;
    train.leave_out("fork");
    return Recipe::half_time;
  }
  if (fork > steps) {
    throw train.error("fork",
                      "the fork comes after the last of " + std::to_string(steps) + " steps",
                      "give a smaller fork, or more steps");
  }
  return fork;
}

/// Moves a default fork to the end of the warm start, and checks that a given one fits a window.
void fit_fork_to(const WarmStart& warm_start, const Settings& train, Recipe& recipe) {
  if (recipe.seconds) return;
  if (!train.has("fork")) {
    recipe.fork = static_cast<int64_t>(
        recipe.schedule.within_last_stage(0, warm_start.of_steps, recipe.steps));
    train.record("fork", recipe.fork);
  } else if (const int64_t each = recipe.schedule.first_step(1, recipe.steps); recipe.fork > each) {
    throw train.error("fork",
                      std::format("this method forks in every window, and one has {} steps", each),
                      "give the native steps of one window");
  }
}

}  // namespace

bool Recipe::forks_by_clock(double position) const {
  if (fork != half_time) return false;
  if (!warm_start) return 2 * position >= steps;
  const int64_t window = schedule.stage_at(position, steps).window;
  return position >= schedule.within_last_stage(window, warm_start->of_time, steps);
}

double Recipe::rate(double position) const {
  if (!schedule.windows.restarts_schedule) return rates.rate(position);
  return rates.rate(position -
                    schedule.first_step(schedule.stage_at(position, steps).window, steps));
}

Network window_network(const Problem& problem, const Recipe& recipe, int64_t window) {
  return recipe.schedule.windows.shifted(recipe.network, problem, window);
}

double RateSchedule::rate(double step) const {
  if (step < warmup) return peak * step / warmup;
  return peak * std::pow(0.9, std::max(0.0, step - warmup - hold) / decay_steps);
}

Tensor Balancing::rebalanced(const Tensor& weights, const Tensor& gradients) const {
  const Tensor norms = gradients.to(at::kDouble).square().sum(1).sqrt();
  const Tensor mean = norms.mean();
  return at::where(mean == 0, weights, weights.lerp(mean / (norms + 1e-5 * mean), 1 - momentum));
}

int64_t read_steps(const Settings& train, const Schedule& schedule) {
  const std::vector<int64_t>& levels = schedule.curriculum.steps;
  const int64_t each = levels.empty() ? 8000 : std::reduce(levels.begin(), levels.end());
  const int64_t steps = train.integer("steps", each * schedule.windows.trained, {.min = 1});
  if (steps < schedule.windows.trained) {
    throw train.error(
        "steps",
        std::format("{} steps are too few for {} windows", steps, schedule.windows.trained),
        "give more steps: they are the total, which the windows share");
  }
  return steps;
}

InputAxis scaled_input(const Axis& axis) {
  const double length = scaled_length(axis);
  if (axis.periodic) return {.scale = 2 * std::numbers::pi / length, .periodic = true};
  const double start = axis.logarithmic ? std::log(axis.min) : axis.min;
  return {.centre = start + length / 2, .scale = 2 / length, .logarithmic = axis.logarithmic};
}

Network read_model(const Problem& problem, const Settings& root) {
  const Settings model = root.table("model");
  const bool scales_inputs = model.flag("scale_inputs", true);
  std::vector<InputAxis> inputs;
  inputs.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) {
    inputs.push_back(axis.periodic || axis.is_parameter || scales_inputs ? scaled_input(axis)
                                                                         : InputAxis{});
  }
  const double time_unit = model.number("time_unit", 1, positive);
  if (!model.has("time_unit")) {
    model.leave_out("time_unit");
  } else if (problem.has_time() && !problem.axes.front().periodic) {
    inputs.front() = {.centre = problem.axes.front().min, .scale = 1 / time_unit};
  } else {
    throw model.error("time_unit", "the problem has no time that is not periodic", "remove it");
  }
  Network network = read_network(model, std::move(inputs), std::ssize(problem.fields));
  for (const LearnedParameter& parameter : problem.learned) network.add_unknown(parameter.name);
  return network;
}

Parameters learned_values(const Problem& problem, const Network& network, const Tensor& theta) {
  Parameters values;
  const FieldValues unknown = [&](const Derivative& derivative, const Tensor& /*points*/) {
    const Slot& slot = network.unknowns().at(derivative.field - problem.fields.size());
    return at::tensor(read_back(slot.of(theta)));
  };
  for (const LearnedParameter& parameter : problem.learned) {
    const Expression value = through_network(Expression::parameter(parameter.name), problem);
    values[parameter.name] = values_at(value, {}, at::zeros({1, 1}), unknown).item<double>();
  }
  return values;
}

Recipe read_recipe(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  const Schedule schedule{.windows = read_windows(problem, root),
                          .curriculum = read_curriculum(problem, root)};
  const int64_t steps = read_steps(train, schedule);
  const int64_t fork = read_fork(train, steps);
  const int64_t restarts = schedule.windows.restarts_schedule ? schedule.windows.trained : 1;
  const bool is_double = train.choice("precision", "float32", {"float32", "float64"}) == "float64";
  Recipe recipe{.network = read_model(schedule.windows.restricted(problem, 0), root),
                .optimizer = read_optimizer(root),
                .method = read_method(root),
                .precision = is_double ? at::kDouble : at::kFloat,
                .seed = train.integer("seed", 0, non_negative),
                .steps = steps,
                .fork = fork,
                .rates = read_rates(train, steps / restarts),
                .batch = read_batch(problem, root),
                .balancing = read_balancing(root),
                .schedule = schedule,
                .stop = read_stop(train, steps),
                .seconds = read_seconds(train)};
  recipe.warm_start = recipe.method(at::kCPU)->warm_start();
  if (recipe.warm_start) fit_fork_to(*recipe.warm_start, train, recipe);
  return recipe;
}

}  // namespace residua
