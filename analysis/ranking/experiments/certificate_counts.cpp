#include "analysis/ranking/experiments/certificate_counts.hpp"

#include <cmath>

#include "analysis/ranking/metrics.hpp"
#include "rank/decisions.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

void judge(const GapBounds& bounds, const CertifiedChoice& choice, double tolerance,
           const Tensor& fine, const Tensor& coarse, DecisionErrors& errors) {
  const auto upper = bounds.upper.accessor<const double, 2>();
  const auto fine_gaps = fine.accessor<const double, 2>();
  const auto coarse_gaps = coarse.accessor<const double, 2>();
  bool has_wrong_winner = false;
  for (int64_t i = 0; i < upper.size(0); ++i) {
    for (int64_t j = 0; j < upper.size(0); ++j) {
      const auto label = [&](double tau) {
        return pair_label(fine_gaps[i][j], coarse_gaps[i][j], tau);
      };
      if (i == choice.tolerant_winner && label(tolerance) == 1) has_wrong_winner = true;
      if (!(upper[i][j] < 0)) continue;
      const bool is_wrong = label(0).value_or(-1) != -1;
      errors.wrong_pairs += is_wrong;
      errors.indeterminate_pairs += !label(0).has_value();
      if (i == choice.winner && is_wrong) has_wrong_winner = true;
    }
  }
  errors.wrong_winners += has_wrong_winner;
}

}  // namespace

void CertificateCounts::add(const GapBounds& bounds, const TrueGaps& truth, double tolerance) {
  const int64_t n = bounds.upper.size(0);
  const CertifiedChoice choice = decide_from(bounds, tolerance);
  ++cases;
  pairs += n * (n - 1) / 2;
  certified_pairs += (bounds.upper < 0).sum().item<int64_t>();
  strict_winners += choice.winner != no_winner;
  tolerant_winners += choice.tolerant_winner != no_winner;

  // An interval that is one point has no ratio, and an unbounded one no margin.
  const Tensor width = bounds.upper - bounds.lower;
  const Tensor ratios =
      at::where(width.isinf(), width, width / (bounds.upper + bounds.lower).abs());
  if (const Tensor known = ratios.masked_select(width > 0); known.numel() > 0) {
    largest_ratio = std::fmax(largest_ratio, known.max().item<double>());
  }
  const auto ratio = ratios.accessor<const double, 2>();
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      for (int k = 0; k < std::ssize(ratios_up_to); ++k) {
        ratios_up_to.at(k) += ratio[i][j] <= std::pow(10, least_exponent + k);
      }
    }
  }
  judge(bounds, choice, tolerance, truth.same_grid, truth.same_grid, same_grid);
  judge(bounds, choice, tolerance, truth.fine, truth.coarse, reference);
}

}  // namespace residua
