#include "rank/decisions.hpp"

#include <cmath>
#include <stdexcept>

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

}  // namespace residua
