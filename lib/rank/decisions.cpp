#include "rank/decisions.hpp"

#include <cmath>
#include <stdexcept>
#include <vector>

#include "rank/scores.hpp"

namespace residua {

CertifiedChoice decide_from(const GapBounds& bounds, double tolerance) {
  // max over j != i of upper_ij; a NaN proves nothing.
  Tensor upper = bounds.upper.masked_fill(bounds.upper.isnan(), HUGE_VAL);
  const Tensor worst = upper.fill_diagonal_(-HUGE_VAL).amax(1);
  const int64_t best = winner_of(worst);
  const auto least = worst[best].item<double>();
  return {.winner = least < 0 ? best : no_winner,
          .tolerant_winner = least <= tolerance ? best : no_winner,
          .regret_bounds = worst.clamp_min(0)};
}

GapBounds intersection_of(const GapBounds& first, const GapBounds& second) {
  GapBounds both = first;
  both.lower = at::fmax(first.lower, second.lower);
  both.upper = at::fmin(first.upper, second.upper);
  if ((both.lower > both.upper).any().item<bool>()) {
    throw std::logic_error("two certificates contradict each other; this is a bug in residua");
  }
  return both;
}

GapBounds symmetric_bounds(const GapBounds& bounds) {
  GapBounds symmetric = bounds;
  symmetric.lower = bounds.gap - bounds.bound;
  symmetric.upper = bounds.gap + bounds.bound;
  return symmetric;
}

Tensor gaps_at(const Tensor& z, const Tensor& tasks, const Tensor& weights) {
  const Tensor errors = z - tasks;
  std::vector<Tensor> rows;
  rows.reserve(tasks.size(0));
  for (int64_t i = 0; i < tasks.size(0); ++i) {
    rows.push_back(((tasks - tasks[i]) * (errors[i] + errors) * weights).flatten(1).sum(1));
  }
  return at::stack(rows);
}

}  // namespace residua
