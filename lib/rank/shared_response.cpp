#include "rank/shared_response.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "rank/distance_bounds.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

Tensor mean_state(const Physics& /*physics*/, const Tensor& states) { return states.mean(0); }

Tensor medoid_state(const Physics& physics, const Tensor& states) {
  return states[medoid(tasks_of(physics, states), physics.weights())];
}

}  // namespace

const std::array<Anchor, 2> anchors = {{{"mean", mean_state}, {"medoid", medoid_state}}};

int64_t medoid(const Tensor& tasks, const Tensor& weights) {
  constexpr double tie = 1e-12;
  // Bounds on the sums rule out all but the few that need to be taken in full.
  const auto [lower, upper] = distance_bounds(tasks, weights);
  const Tensor least = lower.nansum(1);
  const Tensor most = upper.sum(1);
  const Tensor open = (least > most.min() * (1 + 2 * tie)).logical_not().nonzero().flatten();
  const auto first = open[0].item<int64_t>();
  if (open.size(0) == 1 || (most[first] <= least.min() * (1 + tie / 2)).item<bool>()) return first;

  std::vector<int64_t> rivals;
  std::vector<Tensor> sums;
  for (const Tensor& index : open.unbind()) {
    const Tensor y = tasks[index];
    if (std::ranges::any_of(rivals, [&](int64_t i) { return y.equal(tasks[i]); })) continue;
    rivals.push_back(index.item<int64_t>());
    sums.push_back(squared_distances(y, tasks, weights).sqrt().sum());
  }
  const Tensor sum = at::stack(sums);
  return rivals[(sum <= sum.min() * (1 + tie)).to(at::kLong).argmax().item<int64_t>()];
}

CorrectedAnchor correct_anchor(const Physics& physics, const Tensor& states, const Anchor& anchor) {
  // 1. w = the mean of the w_i, or their medoid. Where any w would do, a wild one would still
  //    cancel the solution's digits in w + delta.
  const Tensor w = physics.is_affine() ? at::zeros_like(states[0]) : anchor.choose(physics, states);
  // 2. F'(w) delta = -F(w)
  return {.anchor = w, .step = physics.newton_step(w)};
}

Response response_to(const Physics& physics, const Tensor& corrected, const Tensor& tasks) {
  // 3. q = C(w + delta)
  const Tensor proxy = physics.task(corrected);
  // 4. S_i = |q - y_i|^2
  const Tensor scores = squared_distances(proxy, tasks, physics.weights());
  if (!scores.isfinite().all().item<bool>()) {
    throw SolveFailure({.solver = "the shared correction",
                        .reason = "a score is not finite",
                        .step = 1,
                        .residual = NAN,
                        .remedy = "check that inputs and predictions are in physical units"});
  }
  return {.proxy = proxy, .scores = scores};
}

Response shared_response(const Physics& physics, const Tensor& states, const Anchor& anchor) {
  return response_to(physics, correct_anchor(physics, states, anchor).state(),
                     tasks_of(physics, states));
}

}  // namespace residua
