#include "analysis/geometric_mean.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

using Mapping = double (*)(double);

/// The mapped figures, without the configurations and seeds that have no figure at all.
SeedGrid mapped(const SeedGrid& figures, Mapping to) {
  const auto exists = [](double x) { return !std::isnan(x); };
  SeedGrid kept;
  std::ranges::copy_if(figures, std::back_inserter(kept),
                       [&](const auto& row) { return std::ranges::any_of(row, exists); });
  SeedGrid images(kept.size());
  for (std::size_t s = 0; !kept.empty() && s < kept.front().size(); ++s) {
    if (std::ranges::none_of(kept, [&](const auto& row) { return exists(row.at(s)); })) continue;
    for (std::size_t c = 0; c < kept.size(); ++c) images[c].push_back(to(kept[c][s]));
  }
  return images;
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

/// back(mean_c mean_s to(x[c][s]))
Estimate crossed_mean(const SeedGrid& figures, Mapping to, Mapping back, const RandomStream& random,
                      int64_t replicates) {
  const SeedGrid terms = mapped(figures, to);
  if (terms.empty()) return {};

  // The clusters are the configurations, in stratum 0, and then the seeds, in stratum 1.
  std::vector<int64_t> strata(terms.size(), 0);
  strata.resize(terms.size() + terms.front().size(), 1);
  std::vector<double> means(terms.size());
  const Statistic statistic = [&](std::span<const double> counts) {
    for (std::size_t c = 0; c < terms.size(); ++c) {
      means[c] = weighted_mean(terms[c], counts.subspan(terms.size()));
    }
    return std::vector{back(weighted_mean(means, counts))};
  };
  return bootstrap(strata, statistic, random, replicates).front();
}

}  // namespace

Estimate geometric_mean(const SeedGrid& figures, const RandomStream& random, int64_t replicates) {
  const Mapping log = [](double x) { return std::log(x); };
  const Mapping exp = [](double x) { return std::exp(x); };
  return crossed_mean(figures, log, exp, random, replicates);
}

Estimate arithmetic_mean(const SeedGrid& figures, const RandomStream& random, int64_t replicates) {
  const Mapping same = [](double x) { return x; };
  return crossed_mean(figures, same, same, random, replicates);
}

}  // namespace residua
