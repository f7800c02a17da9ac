#include "core/bootstrap.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace residua {
namespace {

/// Interpolates linearly between order statistics. Reorders the values.
double quantile(std::vector<double>& values, double level) {
  if (values.empty()) return undefined;
  const double position = level * static_cast<double>(values.size() - 1);
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(std::ceil(position));
  std::ranges::nth_element(values, nth);
  const double above = *nth;
  const double below =
      position == std::floor(position) ? above : *std::max_element(values.begin(), nth);
  return below == above ? below : std::lerp(below, above, position - std::floor(position));
}

}  // namespace

std::vector<Estimate> bootstrap(const std::vector<int64_t>& strata, const Statistic& statistic,
                                RandomStream random, int64_t replicates) {
  std::map<int64_t, std::vector<std::size_t>> members;
  for (std::size_t i = 0; i < strata.size(); ++i) members[strata[i]].push_back(i);

  std::vector<double> counts(strata.size(), 1);
  std::vector<Estimate> estimates;
  for (const double value : statistic(counts)) estimates.push_back({.value = value});
  if (members.size() == strata.size()) return estimates;

  std::vector<std::vector<double>> draws(estimates.size());
  for (int64_t replicate = 0; replicate < replicates; ++replicate) {
    std::ranges::fill(counts, 0);
    for (const auto& [stratum, clusters] : members) {
      for (std::size_t k = 0; k < clusters.size(); ++k) {
        ++counts[clusters[random.below(std::ssize(clusters))]];
      }
    }
    const std::vector<double> figures = statistic(counts);
    for (std::size_t j = 0; j < draws.size(); ++j) {
      if (!std::isnan(figures.at(j))) draws[j].push_back(figures[j]);
    }
  }
  for (std::size_t j = 0; j < draws.size(); ++j) {
    estimates[j].low = quantile(draws[j], 0.025);
    estimates[j].high = quantile(draws[j], 0.975);
  }
  return estimates;
}

}  // namespace residua
