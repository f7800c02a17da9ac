#include "rank/panel.hpp"

#include <cmath>

#include "rank/scores.hpp"

namespace residua {
namespace {

/// Each column's mean over its entries that are not NaN, with intervals. Shape: [cases, m].
std::vector<Estimate> column_means(const Tensor& table) {
  const auto entries = table.accessor<const double, 2>();
  const auto means = [&](std::span<const double> counts) {
    std::vector<double> sums(entries.size(1));
    std::vector<double> terms(entries.size(1));
    for (int64_t c = 0; c < entries.size(0); ++c) {
      if (counts[c] == 0) continue;
      for (int64_t j = 0; j < entries.size(1); ++j) {
        if (std::isnan(entries[c][j])) continue;
        sums[j] += counts[c] * entries[c][j];
        terms[j] += counts[c];
      }
    }
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] /= terms[j];
    return sums;
  };
  return bootstrap(std::vector<int64_t>(table.size(0)), means, RandomStream(0).child("panel"));
}

}  // namespace

PanelChoice choose_for_panel(const Tensor& scores) {
  const Tensor ranked = scores.index({scores.isnan().all(1).logical_not()});
  PanelChoice panel{.cases = ranked.size(0), .best = no_winner, .runner_up = no_winner};
  const std::vector<Standing> table = standings(ranked);
  if (panel.cases > 0) panel.best = table[0].candidate;
  if (table.size() > 1 && !std::isnan(table[1].mean_score)) panel.runner_up = table[1].candidate;

  const Tensor leads = panel.runner_up == no_winner
                           ? at::full({panel.cases}, NAN, at::kDouble)
                           : ranked.select(1, panel.runner_up) - ranked.select(1, panel.best);
  panel.mean_scores = column_means(at::cat({ranked, leads.unsqueeze(1)}, 1));
  panel.lead = panel.mean_scores.back();
  panel.mean_scores.pop_back();
  return panel;
}

}  // namespace residua
