#include "pinn/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nets/architectures.hpp"

namespace residua {
namespace {

constexpr Range batch_sizes{.min = 1, .max = 1 << 24};

Schedule read_schedule(const Settings& train, int64_t steps) {
  // By default a run of any length is complete: it ends at 0.5% of the peak rate.
  Schedule schedule{.peak = train.number("lr", 3e-3, positive),
                    .warmup = train.integer("warmup", steps / 40, non_negative),
                    .hold = train.integer("hold", steps / 5, non_negative),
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
      .min_nodes = train.integer("condition_nodes", problem.axes.size() < max_axes ? 101 : 33,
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
                      "set physics = true, or add initial or boundary conditions");
  }
  return rule;
}

}  // namespace

double Schedule::rate(int64_t step) const {
  if (step < warmup) return peak * step / warmup;
  return peak * std::pow(0.9, std::max<int64_t>(0, step - warmup - hold) / decay_steps);
}

Tensor Balancing::rebalanced(const Tensor& weights, const Tensor& gradients) const {
  const Tensor norms = gradients.to(at::kDouble).square().sum(1).sqrt();
  const Tensor mean = norms.mean();
  return at::where(mean == 0, weights, weights.lerp(mean / (norms + 1e-5 * mean), 1 - momentum));
}

Network read_model(const Problem& problem, const Settings& root) {
  const Settings model = root.table("model");
  const bool scales_inputs = model.flag("scale_inputs", true);
  std::vector<InputAxis> inputs;
  for (const Axis& axis : problem.axes) {
    const double length = axis.max - axis.min;
    if (axis.periodic) {
      inputs.push_back({.scale = 2 * std::numbers::pi / length, .periodic = true});
    } else if (scales_inputs) {
      inputs.push_back({.centre = axis.min + length / 2, .scale = 2 / length});
    } else {
      inputs.emplace_back();
    }
  }
  return read_network(model, std::move(inputs), std::ssize(problem.fields));
}

Recipe read_recipe(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  const int64_t steps = train.integer("steps", 8000, {.min = 1});
  const int64_t fork = train.integer("fork", steps / 2, non_negative);
  if (fork > steps) {
    throw train.error("fork",
                      "the fork comes after the last of " + std::to_string(steps) + " steps",
                      "give a smaller fork, or more steps");
  }
  const bool is_double = train.choice("precision", "float32", {"float32", "float64"}) == "float64";
  return {.network = read_model(problem, root),
          .optimizer = read_optimizer(root),
          .method = read_method(root),
          .precision = is_double ? at::kDouble : at::kFloat,
          .seed = train.integer("seed", 0, non_negative),
          .steps = steps,
          .fork = fork,
          .schedule = read_schedule(train, steps),
          .batch = read_batch(problem, root),
          .balancing = read_balancing(root)};
}

}  // namespace residua
