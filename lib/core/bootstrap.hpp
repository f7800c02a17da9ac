#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace residua {

inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
inline constexpr int64_t bootstrap_replicates = 10'000;

/// A figure and its 95% interval. NaN stands for what the data cannot give.
struct Estimate {
  double value = undefined;
  double low = undefined;
  double high = undefined;
};

/// Any figures of a sample in which cluster i occurs counts[i] times. Shapes: [clusters] -> [m].
using Statistic = std::function<std::vector<double>(std::span<const double> counts)>;

/// The stratified cluster bootstrap. Cluster i lies in stratum strata[i]; a replicate draws from
/// each stratum, with replacement, as many clusters as it has. Shapes: [clusters] -> [m].
///
/// A value is the statistic of the sample itself. Its interval runs from the 2.5th to the 97.5th
/// percentile of the replicates in which it is not NaN. Where no stratum has two clusters, nothing
/// varies, and there are no intervals.
std::vector<Estimate> bootstrap(const std::vector<int64_t>& strata, const Statistic& statistic,
                                RandomStream random, int64_t replicates = bootstrap_replicates);

}  // namespace residua
