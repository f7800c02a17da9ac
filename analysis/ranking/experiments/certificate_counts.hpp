#pragma once

#include <array>

#include "core/bootstrap.hpp"
#include "rank/certifier.hpp"

namespace residua {

/// The certified decisions that one truth contradicts or leaves open.
struct DecisionErrors {
  int64_t wrong_pairs = 0;
  /// Certified pairs whose true order is not known.
  int64_t indeterminate_pairs = 0;
  /// Cases whose strict winner is surely beaten, or whose tolerant one is by over the tolerance.
  int64_t wrong_winners = 0;
};

/// One case's true gaps G_ij. Shapes: [N, N].
struct TrueGaps {
  Tensor same_grid;
  Tensor fine;
  Tensor coarse;
};

/// Bound over margin is counted up to 10^k, for k from `least_exponent` to 1.
inline constexpr int least_exponent = -8;

/// What one kind of interval proves over many cases.
struct CertificateCounts {
  int64_t cases = 0;
  int64_t pairs = 0;
  int64_t certified_pairs = 0;
  int64_t strict_winners = 0;
  int64_t tolerant_winners = 0;
  /// Of an interval's half width over its centre's distance from zero. Below 1, it decides.
  double largest_ratio = undefined;
  DecisionErrors same_grid{};
  DecisionErrors reference{};
  /// The pairs whose ratio is at most 10^(least_exponent + k).
  std::array<int64_t, 2 - least_exponent> ratios_up_to{};

  /// Bounds that are NaN, as those of a failed case, prove nothing.
  void add(const GapBounds& bounds, const TrueGaps& truth, double tolerance);
};

}  // namespace residua
