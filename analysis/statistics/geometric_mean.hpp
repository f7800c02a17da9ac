#pragma once

#include <vector>

#include "core/bootstrap.hpp"

namespace residua {

/// Positive figures x[c][s], by configuration c and seed s; NaN where there is none.
using SeedGrid = std::vector<std::vector<double>>;

/// With fewer seeds, one configuration has no interval: `low` and `high` are its extreme seeds.
inline constexpr std::size_t fewest_seeds_for_interval = 5;

/// exp(mean_c mean_s log x[c][s]), each mean over the figures that exist.
///
/// A seed is shared by all configurations, so the two are crossed, not nested: a replicate draws
/// seeds and, independently, configurations (Owen, "The pigeonhole bootstrap"). For one
/// configuration this is the plain bootstrap over seeds; for ratios of pairs, the paired one.
///
/// A percentile interval of few clusters is too narrow, as a normal one is beside Student's. So its
/// two arms are lengthened by the ratio of those two, with Satterthwaite's degrees of freedom.
Estimate geometric_mean(const SeedGrid& figures, const RandomStream& random,
                        int64_t replicates = bootstrap_replicates);

/// mean_c mean_s x[c][s], with the same bootstrap. These figures may be zero.
Estimate arithmetic_mean(const SeedGrid& figures, const RandomStream& random,
                         int64_t replicates = bootstrap_replicates);

}  // namespace residua
