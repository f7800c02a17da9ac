#pragma once

#include "rank/certifier.hpp"

namespace residua {

/// What bounds on the gaps L_i - L_j prove. Candidate i beats j if upper_ij < 0.
struct CertifiedChoice {
  /// The candidate that beats all others, or `no_winner`.
  int64_t winner = 0;
  /// The candidate with the least regret bound if that is within the tolerance, or `no_winner`.
  int64_t tolerant_winner = 0;
  /// L_i - min L <= max(0, max_j upper_ij). Shape: [N].
  Tensor regret_bounds;
};

CertifiedChoice decide_from(const GapBounds& bounds, double tolerance);

/// The intervals that both allow, with the `gap`, `bound` and `rho` of the first. Both hold the
/// true gaps, so an empty intersection throws std::logic_error.
GapBounds intersection_of(const GapBounds& first, const GapBounds& second);

/// The same with the symmetric intervals, `gap` +- `bound`, in place of the centred ones.
GapBounds symmetric_bounds(const GapBounds& bounds);

/// G_ij(z) = <y_j - y_i, 2 z - y_i - y_j>, which unlike a difference of two losses keeps its digits
/// for close candidates. Shapes: task, [N, task], task -> [N, N].
Tensor gaps_at(const Tensor& z, const Tensor& tasks, const Tensor& weights);

}  // namespace residua
