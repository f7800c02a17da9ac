#include "rank/scores.hpp"

#include <algorithm>
#include <cmath>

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

int64_t best_scored(const Tensor& scores) {
  require_shape(scores, {any_extent}, "the scores");
  const auto s = scores.accessor<const double, 1>();
  int64_t best = no_winner;
  for (int64_t i = 0; i < s.size(0); ++i) {
    if (!std::isnan(s[i]) && (best == no_winner || s[i] < s[best])) best = i;
  }
  return best;
}

int64_t scored_pairs(const Tensor& scores) {
  const Tensor models = scores.isnan().logical_not().sum(1);
  return (models * (models - 1)).sum().item<int64_t>() / 2;
}

std::vector<Standing> standings(const Tensor& scores) {
  require_shape(scores, {any_extent, any_extent}, "the scores");
  const Tensor scored = scores.index({scores.isnan().all(1).logical_not()});
  std::vector<Standing> table;
  table.reserve(scores.size(1));
  for (int64_t i = 0; i < scores.size(1); ++i) {
    const Tensor column = scored.select(1, i);
    const Tensor own = column.masked_select(column.isnan().logical_not());
    table.push_back({.candidate = i,
                     .mean_score = own.mean().item<double>(),
                     .set_aside = column.size(0) - own.size(0)});
  }
  for (int64_t c = 0; c < scored.size(0); ++c) ++table[best_scored(scored[c])].wins;
  std::ranges::stable_sort(table, [](const Standing& a, const Standing& b) {
    return a.set_aside != b.set_aside ? a.set_aside < b.set_aside : a.mean_score < b.mean_score;
  });
  return table;
}

}  // namespace residua
