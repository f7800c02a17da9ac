#include "rank/distance_bounds.hpp"

#include "core/random.hpp"
#include "rank/diagnosis.hpp"
#include "rank/scores.hpp"
#include "rank/shared_response.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Models that lie close beside their size, of which the first is off by `wild`.
Tensor crowd_of(RandomStream& random, double wild) {
  const Tensor tasks = 100 + random.normal({150, 20}) * (1 + random.uniform({150, 1}));
  tasks[0].add_(wild);
  return tasks;
}

TEST(ManyModels, DistancesAndTheMedoidAreThoseOfEveryPair) {
  RandomStream random(1);
  const Tensor weights = random.uniform({20}) + 0.1;
  for (const double wild : {0.0, 1e4, 1e11, 1e13, 1e30}) {
    const Tensor tasks = crowd_of(random, wild);
    // Each model has a twin or a near one, so the bounds cannot settle the medoid.
    tasks.slice(0, 76).copy_(tasks.slice(0, 1, 75));
    tasks.slice(0, 76, 150, 2).mul_(1 + 1e-12);
    const Tensor exact = ((tasks.unsqueeze(1) - tasks).square() * weights).sum(2).sqrt();
    const auto [lower, upper] = distance_bounds(tasks, weights);
    const Tensor rounding = 1e-14 * (exact + 1);
    EXPECT_TRUE(((lower <= exact + rounding) & (exact <= upper + rounding)).all().item<bool>());
    EXPECT_TRUE((upper - lower <= 1e-9 * exact + 1e-5).all().item<bool>()) << wild;
    const Tensor sums = exact.sum(1);
    const Tensor tied = (sums <= sums.min() * (1 + 1e-12)).nonzero();
    EXPECT_EQ(medoid(tasks, weights), tied[0].item<int64_t>()) << wild;
  }
}

TEST(ManyModels, AnOutlierIsNamedAndLeftOutOfTheMisfit) {
  RandomStream random(2);
  EXPECT_EQ(outlier_of(crowd_of(random, 0)), no_winner);
  const Tensor sound = crowd_of(random, 0);
  const Tensor weights = at::ones({20}, at::kDouble);
  const Tensor mean = sound.mean(0);
  // One is among the sample, and one is not.
  for (const int64_t place : {0, 100}) {
    const Tensor tasks =
        at::cat({sound.slice(0, 0, place), 1e3 * sound.slice(0, 0, 1), sound.slice(0, place)});
    EXPECT_EQ(outlier_of(tasks), place);
    EXPECT_NEAR(misfit_of(mean, tasks, weights).correction, 0, 1e-12);
  }
}

}  // namespace
}  // namespace residua
