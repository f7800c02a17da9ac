#include "core/bootstrap.hpp"

#include <numeric>

#include "analysis/statistics/geometric_mean.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Statistic mean_of(const std::vector<double>& x) {
  return [x](std::span<const double> counts) {
    return std::vector{std::inner_product(x.begin(), x.end(), counts.begin(), 0.0) /
                       static_cast<double>(x.size())};
  };
}

/// The share of 1000 simulated experiments whose interval holds the truth. Its standard error is
/// 0.007 at 95%, and 0.014 at 75%.
double coverage(double truth, const std::function<Estimate(RandomStream&)>& experiment) {
  int covered = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    RandomStream random(trial);
    const Estimate estimate = experiment(random);
    covered += estimate.low <= truth && truth <= estimate.high;
  }
  testing::Test::RecordProperty("coverage", covered / 1000.0);
  return covered / 1000.0;
}

/// Ratios about 0.5, with effects of the configuration, of the seed, and of both.
SeedGrid simulated_ratios(int configurations, int seeds, RandomStream& random) {
  std::vector<double> by_seed(seeds);
  for (double& effect : by_seed) effect = 0.3 * random.normal();
  SeedGrid grid(configurations);
  for (auto& row : grid) {
    const double own = configurations > 1 ? 0.3 * random.normal() : 0;
    for (const double effect : by_seed) {
      row.push_back(0.5 * std::exp(own + effect + 0.2 * random.normal()));
    }
  }
  return grid;
}

double ratio_coverage(int configurations, int seeds, int replicates) {
  return coverage(0.5, [&](RandomStream& random) {
    return geometric_mean(simulated_ratios(configurations, seeds, random), random, replicates);
  });
}

TEST(Bootstrap, MatchesTheBinomialLawOfAShare) {
  std::vector<double> x(400);
  std::fill_n(x.begin(), 100, 1.0);
  const Estimate share = bootstrap(std::vector<int64_t>(400), mean_of(x), RandomStream(1)).at(0);
  EXPECT_EQ(share.value, 0.25);
  // The quantiles of Binomial(400, 1/4).
  EXPECT_NEAR(share.low * 400, 83, 1.01);
  EXPECT_NEAR(share.high * 400, 117, 1.01);
}

TEST(Bootstrap, KeepsTheSizeOfEachStratum) {
  const Estimate mean = bootstrap({7, 2, 7, 2, 2}, mean_of({5, 0, 5, 0, 0}), RandomStream(1)).at(0);
  EXPECT_EQ(mean.low, 2);
  EXPECT_EQ(mean.high, 2);
}

TEST(Bootstrap, DependsOnItsSeedAlone) {
  const auto low = [](int seed) {
    const Statistic mean = mean_of({0.1, 2.3, 3.7, 5.9, 7.31, 11.03, 13.7});
    return bootstrap(std::vector<int64_t>(7), mean, RandomStream(seed), 200).at(0).low;
  };
  EXPECT_EQ(low(1), low(1));
  EXPECT_NE(low(1), low(2));
}

TEST(Bootstrap, GivesNoIntervalWhereNothingCanVary) {
  const Estimate lone = geometric_mean({{2, undefined}, {undefined, undefined}}, RandomStream(0));
  EXPECT_DOUBLE_EQ(lone.value, 2);
  EXPECT_TRUE(std::isnan(lone.low));
  EXPECT_TRUE(std::isnan(geometric_mean({{undefined}}, RandomStream(0)).value));
}

TEST(Bootstrap, WeighsConfigurationsEquallyWhateverTheyLack) {
  EXPECT_DOUBLE_EQ(geometric_mean({{1, 4, 16}, {undefined, 9, undefined}}, RandomStream(0)).value,
                   6);
}

TEST(Bootstrap, GivesAboutStudentsIntervalForOneConfiguration) {
  // Mean 4.5 and standard error sqrt(6/8); t = 2.365 with 7 degrees of freedom.
  const Estimate mean = arithmetic_mean({{1, 2, 3, 4, 5, 6, 7, 8}}, RandomStream(0));
  EXPECT_NEAR(mean.low, 4.5 - 2.048, 0.15);
  EXPECT_NEAR(mean.high, 4.5 + 2.048, 0.15);
}

TEST(Coverage, IsAbout95PercentForStratifiedClusters) {
  const double found = coverage(5, [](RandomStream& random) {
    std::vector<int64_t> strata;
    std::vector<double> x;
    for (int i = 0; i < 80; ++i) {
      strata.push_back(i % 2);
      x.push_back(i % 2 == 0 ? random.normal() : 10 + 2 * random.normal());
    }
    return bootstrap(strata, mean_of(x), random, 500).at(0);
  });
  EXPECT_NEAR(found, 0.95, 0.025);
}

TEST(Coverage, IsAbout95PercentForCrossedSeedsAndConfigurations) {
  const double found = ratio_coverage(50, 50, 500);
  EXPECT_NEAR(found, 0.95, 0.025);
}

TEST(Coverage, IsAbout95PercentForTwentyOfEach) {
  EXPECT_NEAR(ratio_coverage(20, 20, 500), 0.95, 0.025);
}

TEST(Coverage, IsAbout95PercentForEightConfigurationsOfThreeSeeds) {
  EXPECT_NEAR(ratio_coverage(8, 3, 500), 0.95, 0.025);
}

TEST(Coverage, IsAbout95PercentForFiveSeeds) {
  EXPECT_NEAR(ratio_coverage(1, 5, 500), 0.95, 0.025);
}

// Which is why a report shows these seeds, and calls them no interval.
TEST(Coverage, IsOnly75PercentForTheRangeOfThreeSeeds) {
  EXPECT_NEAR(ratio_coverage(1, 3, 500), 0.75, 0.04);
}

}  // namespace
}  // namespace residua
