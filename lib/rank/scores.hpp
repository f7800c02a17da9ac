#pragma once

#include <vector>

#include "rank/physics.hpp"

namespace residua {

/// The winner of a case that could not be scored.
inline constexpr int64_t no_winner = -1;

/// y_i = C w_i. Shapes: [N, state] -> [N, task].
Tensor tasks_of(const Physics& physics, const Tensor& states);

/// |z - y_i|^2 in the quadrature W. Equal y_i get equal bits. Shapes: task, [N, task], task -> [N].
Tensor squared_distances(const Tensor& z, const Tensor& tasks, const Tensor& weights);

/// The lowest index with the smallest score, or `no_winner` if any score is NaN. Shape: [N].
int64_t winner_of(const Tensor& scores);

/// The same among the scores that are not NaN, which marks a candidate that was set aside. It is
/// `no_winner` only if all are NaN. Shape: [N].
int64_t best_scored(const Tensor& scores);

/// The pairs of candidates that both have a score, over all cases. Shape: [cases, N].
int64_t scored_pairs(const Tensor& scores);

/// How one candidate fared over the cases that have a winner.
struct Standing {
  int64_t candidate = 0;
  int64_t wins = 0;
  double mean_score = 0;  ///< Over those in which it has a score; NaN if there is none.
  int64_t set_aside = 0;  ///< Those in which it has none.
};

/// Every candidate's standing, from the smallest mean score up. A candidate comes after all that
/// were set aside less often, since its mean may lack the hardest cases. Shape: [cases, N].
std::vector<Standing> standings(const Tensor& scores);

}  // namespace residua
