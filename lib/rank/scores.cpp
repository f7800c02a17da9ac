#include "rank/scores.hpp"

#include <algorithm>

namespace residua {

Tensor tasks_of(const Physics& physics, const Tensor& states) {
  std::vector<Tensor> tasks;
  for (const Tensor& state : states.unbind()) tasks.push_back(physics.task(state));
  return at::stack(tasks);
}

Tensor squared_distances(const Tensor& z, const Tensor& tasks, const Tensor& weights) {
  require_shape(z, weights.sizes(), "the point of comparison");
  require_shape(tasks[0], weights.sizes(), "a candidate's task");
  // One sum each: a matrix product may round equal rows differently, and so break a tie.
  std::vector<Tensor> distances;
  for (const Tensor& y : tasks.unbind()) distances.push_back(((z - y).square() * weights).sum());
  return at::stack(distances);
}

int64_t winner_of(const Tensor& scores) {
  require_shape(scores, {any_extent}, "the scores");
  return scores.isnan().any().item<bool>() ? no_winner : scores.argmin().item<int64_t>();
}

std::vector<Standing> standings(const Tensor& scores) {
  require_shape(scores, {any_extent, any_extent}, "the scores");
  const Tensor scored = scores.index({scores.isnan().any(1).logical_not()});
  const Tensor winners = scored.argmin(1);
  std::vector<Standing> table;
  table.reserve(scores.size(1));
  for (int64_t i = 0; i < scores.size(1); ++i) {
    table.push_back({.candidate = i,
                     .wins = (winners == i).sum().item<int64_t>(),
                     .mean_score = scored.select(1, i).contiguous().mean().item<double>()});
  }
  std::ranges::stable_sort(table, {}, &Standing::mean_score);
  return table;
}

}  // namespace residua
