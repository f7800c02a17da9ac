#include "analysis/geometric_mean.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// The logarithms, without the configurations and seeds that have no figure at all.
SeedGrid logarithms(const SeedGrid& figures) {
  const auto exists = [](double x) { return !std::isnan(x); };
  SeedGrid kept;
  std::ranges::copy_if(figures, std::back_inserter(kept),
                       [&](const auto& row) { return std::ranges::any_of(row, exists); });
  SeedGrid logs(kept.size());
  for (std::size_t s = 0; !kept.empty() && s < kept.front().size(); ++s) {
    if (std::ranges::none_of(kept, [&](const auto& row) { return exists(row.at(s)); })) continue;
    for (std::size_t c = 0; c < kept.size(); ++c) logs[c].push_back(std::log(kept[c][s]));
  }
  return logs;
}

/// sum_i w_i x_i / sum_i w_i, over the x_i that exist.
double weighted_mean(std::span<const double> x, std::span<const double> w) {
  double sum = 0;
  double weight = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (w[i] == 0 || std::isnan(x[i])) continue;
    sum += w[i] * x[i];
    weight += w[i];
  }
  return weight > 0 ? sum / weight : undefined;
}

}  // namespace

Estimate geometric_mean(const SeedGrid& figures, const RandomStream& random, int64_t replicates) {
  const SeedGrid logs = logarithms(figures);
  if (logs.empty()) return {};

  // The clusters are the configurations, in stratum 0, and then the seeds, in stratum 1.
  std::vector<int64_t> strata(logs.size(), 0);
  strata.resize(logs.size() + logs.front().size(), 1);
  std::vector<double> means(logs.size());
  const Statistic statistic = [&](std::span<const double> counts) {
    for (std::size_t c = 0; c < logs.size(); ++c) {
      means[c] = weighted_mean(logs[c], counts.subspan(logs.size()));
    }
    return std::vector{std::exp(weighted_mean(means, counts))};
  };
  return bootstrap(strata, statistic, random, replicates).front();
}

}  // namespace residua
