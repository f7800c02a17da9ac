#include "analysis/ranking/metrics.hpp"

#include <algorithm>
#include <cmath>

#include "rank/scores.hpp"

namespace residua {
namespace {

using Numbers = at::TensorAccessor<const double, 1>;

/// 0 for NaN too.
int label(double gap, double tau) { return (gap > tau) - (gap < -tau); }

struct Losses {
  Numbers fine;
  Numbers coarse;

  /// The label of L_i - L_j, unless it is indeterminate.
  std::optional<int> true_label(int64_t i, int64_t j, double tau) const {
    return pair_label(fine[i] - fine[j], coarse[i] - coarse[j], tau);
  }
};

CaseMetrics measure_all(const Tensor& scores, const Tensor& fine, const Tensor& coarse) {
  const Losses losses{fine.accessor<const double, 1>(), coarse.accessor<const double, 1>()};
  const Numbers s = scores.accessor<const double, 1>();
  const int64_t selected = winner_of(scores);
  const int64_t best = winner_of(fine);

  CaseMetrics metrics{.tolerant_top1 = {.count = 1},
                      .exact_top1 = {.count = 1},
                      .regret = {.sum = 1, .count = 1},
                      .indeterminate_winner = best == no_winner};
  for (int64_t i = 0; i < s.size(0); ++i) {
    for (int64_t j = 0; j < i; ++j) {
      const std::optional<int> tolerant = losses.true_label(i, j, loss_tolerance);
      const std::optional<int> strict = losses.true_label(i, j, 0);
      add_pair(metrics.pairs, tolerant, s[i] - s[j]);
      add_pair(metrics.strict_pairs, strict, s[i] - s[j]);
      const bool agrees =
          !std::isnan(s[i] - s[j]) && tolerant == label(s[i] - s[j], loss_tolerance);
      metrics.three_way_pairs.add({.sum = agrees ? 1.0 : 0.0, .count = 1});
      if (!tolerant) ++metrics.indeterminate_pairs;
      if (!strict && (i == best || j == best)) metrics.indeterminate_winner = true;
    }
  }
  if (selected == no_winner || !fine.isfinite().all().item<bool>()) return metrics;

  const double excess = losses.fine[selected] - losses.fine[best];
  metrics.regret.sum = excess / std::max(fine.max().item<double>() - losses.fine[best], 1e-8);
  if (!metrics.indeterminate_winner) {
    metrics.tolerant_top1.sum = excess <= loss_tolerance ? 1 : 0;
    metrics.exact_top1.sum = selected == best ? 1 : 0;
  }
  return metrics;
}

}  // namespace

std::optional<int> pair_label(double fine_gap, double coarse_gap, double tau) {
  const double doubt = std::abs(fine_gap - coarse_gap);
  if (!std::isfinite(doubt) || label(fine_gap - doubt, tau) != label(fine_gap + doubt, tau))
    return {};
  return label(fine_gap, tau);
}

void add_pair(Ratio& accuracy, std::optional<int> truth, double score_gap) {
  if (truth != 0) accuracy.add({.sum = truth == label(score_gap, 0) ? 1.0 : 0.0, .count = 1});
}

CaseMetrics measure_case(const Tensor& scores, const Tensor& fine, const Tensor& coarse) {
  require_shape(fine, scores.sizes(), "the losses against the finer reference");
  require_shape(coarse, scores.sizes(), "the losses against the coarser reference");
  if (best_scored(scores) == winner_of(scores)) return measure_all(scores, fine, coarse);
  const Tensor scored = scores.isnan().logical_not();
  return measure_all(scores.index({scored}), fine.index({scored}), coarse.index({scored}));
}

CaseMetrics measure_cases(const Tensor& scores, const Tensor& losses) {
  return measure_cases(scores, losses, losses);
}

CaseMetrics measure_cases(const Tensor& scores, const Tensor& losses, const Tensor& coarse) {
  CaseMetrics sums;
  for (int64_t c = 0; c < scores.size(0); ++c) {
    if (best_scored(losses[c]) == no_winner) continue;
    // A model that was set aside has no loss either, also in a case that then failed.
    const Tensor known = losses[c].isnan().logical_not();
    const CaseMetrics each =
        measure_case(scores[c].index({known}), losses[c].index({known}), coarse[c].index({known}));
    sums.indeterminate_pairs += each.indeterminate_pairs;
    sums.indeterminate_winner |= each.indeterminate_winner;
    for (const auto ratio :
         {&CaseMetrics::pairs, &CaseMetrics::strict_pairs, &CaseMetrics::tolerant_top1,
          &CaseMetrics::exact_top1, &CaseMetrics::regret, &CaseMetrics::three_way_pairs}) {
      (sums.*ratio).add(each.*ratio);
    }
  }
  return sums;
}

}  // namespace residua
