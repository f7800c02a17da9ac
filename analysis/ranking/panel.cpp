#include "analysis/ranking/panel.hpp"

#include <cmath>

#include "analysis/ranking/metrics.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Each column's mean over its entries that are not NaN, with intervals. Shape: [cases, m].
std::vector<Estimate> column_means(const Tensor& table) {
  const auto entries = table.accessor<const double, 2>();
  const auto means = [&](std::span<const double> counts) {
    std::vector<Ratio> sums(entries.size(1));
    for (int64_t c = 0; c < entries.size(0); ++c) {
      if (counts[c] == 0) continue;
      for (int64_t j = 0; j < entries.size(1); ++j) {
        if (!std::isnan(entries[c][j])) sums[j].add({.sum = entries[c][j], .count = 1}, counts[c]);
      }
    }
    std::vector<double> figures;
    figures.reserve(sums.size());
    for (const Ratio& sum : sums) figures.push_back(sum.value());
    return figures;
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

void write_panel(const PanelChoice& panel, ResultWriter& out) {
  std::vector<double> means;
  std::vector<double> ends;
  for (const Estimate& mean : panel.mean_scores) {
    means.push_back(mean.value);
    ends.insert(ends.end(), {mean.low, mean.high});
  }
  out.write("panel/cases", panel.cases);
  out.write("panel/winner", panel.best);
  out.write("panel/runner_up", panel.runner_up);
  out.write("panel/mean_scores", at::tensor(means, at::kDouble));
  out.write("panel/intervals", at::tensor(ends, at::kDouble).view({-1, 2}));
  out.write("panel/lead", panel.lead.value);
  out.write("panel/lead_interval", at::tensor({panel.lead.low, panel.lead.high}, at::kDouble));
}

}  // namespace residua
