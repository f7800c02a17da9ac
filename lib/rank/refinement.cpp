#include "rank/refinement.hpp"

#include <vector>

#include "rank/distance_bounds.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Beyond this ratio of successive steps, Newton's method is not yet converging fast.
constexpr double theta_limit = 0.5;

/// The norm of a task, or of a state with its frames summed.
double norm_of(const Tensor& field, const Tensor& weights) {
  return (field.square() * weights).sum().sqrt().item<double>();
}

/// |y_j - y_i|, among many models rounded up. Shapes: [N, task], task -> [N, N].
Tensor separations(const Tensor& tasks, const Tensor& weights) {
  if (tasks.size(0) > few_models) return distance_bounds(tasks, weights).upper;
  std::vector<Tensor> rows;
  for (const Tensor& y : tasks.unbind()) rows.push_back(squared_distances(y, tasks, weights));
  return at::stack(rows).sqrt();
}

/// |a_j - a_i|. Shapes: [N] -> [N, N].
Tensor differences(const Tensor& a) { return (a.unsqueeze(0) - a.unsqueeze(1)).abs(); }

}  // namespace

SecondStep second_step(const Physics& physics, const CorrectedAnchor& first, const Tensor& tasks) {
  const Tensor weights = physics.weights();
  const Tensor corrected = first.state();
  const Tensor scores = response_to(physics, corrected, tasks).scores;

  // 1. F'(w + delta) delta2 = -F(w + delta), and e2 = C delta2
  const NewtonStep second = physics.newton_step(corrected);
  const Tensor e2 = physics.task(second.delta);
  // 2. theta = |delta2| / |delta|
  const double size = norm_of(first.step.delta, weights);
  const bool is_solved = size <= 1e-12 * norm_of(first.anchor, weights);
  const double theta = is_solved ? 0 : norm_of(second.delta, weights) / size;
  // 3. E_ij = 2 |<e2, y_j - y_i>| + 2 theta |e2| |y_j - y_i|
  const Tensor along = ((tasks - tasks[0]) * e2 * weights).unsqueeze(-1).flatten(1).sum(1);
  const Tensor doubt =
      2 * differences(along) + 2 * theta * norm_of(e2, weights) * separations(tasks, weights);
  // 4. Trusted if theta <= 0.5 and |G_ij(q)| > 2 E_ij, and never after a shortened step
  Tensor trusted = differences(scores) > 2 * doubt;
  const bool converges = theta <= theta_limit && first.step.alpha == 1 && second.alpha == 1;
  if (!converges) trusted.fill_(false);

  const int64_t winner = winner_of(scores);
  const bool beats_all = trusted[winner].sum().item<int64_t>() == tasks.size(0) - 1;
  return {.response = response_to(physics, corrected + second.delta, tasks),
          .theta = theta,
          .trusted = trusted,
          .trusted_winner = beats_all ? winner : no_winner};
}

}  // namespace residua
