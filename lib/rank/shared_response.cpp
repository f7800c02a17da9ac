#include "rank/shared_response.hpp"

#include <cmath>

#include "core/error.hpp"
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
  std::vector<Tensor> sums;
  for (const Tensor& y : tasks.unbind()) {
    sums.push_back(squared_distances(y, tasks, weights).sqrt().sum());
  }
  const Tensor sum = at::stack(sums);
  return (sum <= sum.min() * (1 + tie)).to(at::kLong).argmax().item<int64_t>();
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
