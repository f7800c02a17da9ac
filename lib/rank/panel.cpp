#include "rank/panel.hpp"

#include <algorithm>
#include <cmath>

#include "rank/scores.hpp"

namespace residua {
namespace {

/// Each column's mean over its entries that are not NaN, with intervals. Shape: [cases, m].
std::vector<Estimate> column_means(const Tensor& table, int64_t replicates) {
  const auto m = static_cast<std::size_t>(table.size(1));
  // A row holds a case's terms of the sums, and then its terms of their counts.
  const Tensor is_missing = table.isnan();
  const Tensor rows = at::cat({table.masked_fill(is_missing, 0), ~is_missing}, 1).contiguous();
  const double* entries = rows.const_data_ptr<double>();
  const auto means = [&](std::span<const double> counts) {
    std::vector<double> sums(2 * m);
    for (std::size_t c = 0; c < counts.size(); ++c) {
      const double count = counts[c];
      if (count == 0) continue;
#pragma omp simd
      for (std::size_t j = 0; j < 2 * m; ++j) sums[j] += count * entries[2 * m * c + j];
    }
    for (std::size_t j = 0; j < m; ++j) sums[j] /= sums[m + j];
    sums.resize(m);
    return sums;
  };
  return bootstrap(std::vector<int64_t>(table.size(0)), means, RandomStream(0).child("panel"),
                   replicates);
}

}  // namespace

PanelChoice choose_for_panel(const Tensor& scores, Resampling resampling) {
  const int64_t fitting = 4'000'000 / std::max<int64_t>(scores.numel(), 1);
  const int64_t replicates = resampling == Resampling::full
                                 ? bootstrap_replicates
                                 : std::clamp<int64_t>(fitting, 1000, bootstrap_replicates);
  const Tensor ranked = scores.index({scores.isnan().all(1).logical_not()});
  PanelChoice panel{.cases = ranked.size(0), .best = no_winner, .runner_up = no_winner};
  const std::vector<Standing> table = standings(ranked);
  if (panel.cases > 0) panel.best = table[0].candidate;
  if (table.size() > 1 && !std::isnan(table[1].mean_score)) panel.runner_up = table[1].candidate;

  const Tensor leads = panel.runner_up == no_winner
                           ? at::full({panel.cases}, NAN, at::kDouble)
                           : ranked.select(1, panel.runner_up) - ranked.select(1, panel.best);
  panel.mean_scores = column_means(at::cat({ranked, leads.unsqueeze(1)}, 1), replicates);
  panel.lead = panel.mean_scores.back();
  panel.mean_scores.pop_back();
  return panel;
}

}  // namespace residua
