// The range of three seeds holds the truth only 73% of the time, so it is not shown as an interval.

#include "analysis/statistics/geometric_mean.hpp"

#include <boost/math/distributions/students_t.hpp>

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

/// The variance of the mean of some clusters' means, without bias.
double variance_of_mean(const std::vector<double>& means) {
  const auto n = static_cast<double>(means.size());
  const double centre = weighted_mean(means, std::vector(means.size(), 1.0));
  double squares = 0;
  for (const double mean : means) squares += (mean - centre) * (mean - centre);
  return squares / (n * (n - 1));
}

/// t_nu / z times the unbiased standard error over the bootstrap's.
double widening(const SeedGrid& terms) {
  std::vector<double> by_configuration;
  for (const auto& row : terms) {
    by_configuration.push_back(weighted_mean(row, std::vector(row.size(), 1.0)));
  }
  std::vector<double> by_seed;
  for (std::size_t s = 0; s < terms.front().size(); ++s) {
    std::vector<double> effects;
    effects.reserve(terms.size());
    for (std::size_t c = 0; c < terms.size(); ++c) {
      effects.push_back(terms[c][s] - by_configuration[c]);
    }
    by_seed.push_back(weighted_mean(effects, std::vector(effects.size(), 1.0)));
  }

  double unbiased = 0;
  double resampled = 0;
  double spread = 0;
  for (const std::vector<double>& means : {by_configuration, by_seed}) {
    const auto n = static_cast<double>(means.size());
    if (n < 2) continue;
    const double variance = variance_of_mean(means);
    unbiased += variance;
    resampled += variance * (n - 1) / n;
    spread += variance * variance / (n - 1);
  }
  if (!(spread > 0)) return 1;
  const boost::math::students_t student(unbiased * unbiased / spread);
  return quantile(student, 0.975) / 1.959964 * std::sqrt(unbiased / resampled);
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
    return std::vector{weighted_mean(means, counts)};
  };
  if (terms.size() == 1 && terms.front().size() < fewest_seeds_for_interval) {
    const double mean = statistic(std::vector(strata.size(), 1.0)).front();
    if (terms.front().size() == 1) return {.value = back(mean)};
    const auto [least, greatest] = std::ranges::minmax(terms.front());
    return {.value = back(mean), .low = back(least), .high = back(greatest)};
  }
  const auto [mean, low, high] = bootstrap(strata, statistic, random, replicates).front();
  const double factor = widening(terms);
  return {.value = back(mean),
          .low = back(mean + factor * (low - mean)),
          .high = back(mean + factor * (high - mean))};
}

}  // namespace

Estimate geometric_mean(const SeedGrid& figures, const RandomStream& random, int64_t replicates) {
  const Mapping log = [](double x) { return std::log(x); };
  const Mapping exp = [](double x) { return std::exp(x); };
  return crossed_mean(figures, log, exp, random, replicates);
}

Estimate arithmetic_mean(const SeedGrid& figures, const RandomStream& random, int64_t replicates) {
  const Mapping same = [](double x) { return x; };
  const Mapping at_least_zero = [](double x) { return x < 0 ? 0 : x; };
  return crossed_mean(figures, same, at_least_zero, random, replicates);
}

}  // namespace residua
