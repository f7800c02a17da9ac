#include "rank/screen.hpp"

#include <cmath>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Tensor column(const std::vector<double>& values) {
  return at::tensor(values, at::kDouble).unsqueeze(1);
}

TEST(Screen, MeasuresInTheQuadratureAndNeedsTheDriftOfTheProxy) {
  // The models stand still, while the proxy crosses from the first one's side to the second's.
  const Tensor tasks = column({0, 1, 9});
  Screen screen = screen_between({.proxy = column({0.25})[0], .tasks = tasks},
                                 {.proxy = column({0.75})[0], .tasks = tasks}, column({4})[0]);
  EXPECT_TRUE(screen.distances.equal(column({0.5, 1.5, 17.5}).flatten()));
  EXPECT_EQ(screen.candidate_drift.abs().max().item<double>(), 0);
  EXPECT_EQ(screen.proxy_drift, 1);
  const Tensor expected = at::tensor({0, 0, 1, 0, 0, 1, 1, 1, 0}).view({3, 3}) == 1;
  EXPECT_TRUE(covered_pairs(screen).equal(expected));

  screen.proxy_drift = 0;
  EXPECT_TRUE(covered_pairs(screen)[0][1].item<bool>());
  screen.proxy_drift = NAN;
  EXPECT_FALSE(covered_pairs(screen).any().item<bool>());
}

TEST(Screen, NoCoveredPairChangesItsOrder) {
  RandomStream random(5);
  int64_t covered = 0;
  int64_t changed = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const double drift = random.uniform() / 2;
    const Tensor weights = random.uniform({2}) + 0.1;
    const GridResult coarse{.proxy = random.normal({2}), .tasks = random.normal({6, 2})};
    const GridResult fine{.proxy = coarse.proxy + drift * random.normal({2}),
                          .tasks = coarse.tasks + drift * random.normal({6, 2})};
    const auto order = [&](const GridResult& grid) {
      const Tensor scores = (grid.tasks - grid.proxy).square().mv(weights);
      return scores.unsqueeze(1) < scores;
    };
    const Tensor is_covered = covered_pairs(screen_between(coarse, fine, weights));
    const Tensor has_changed = order(coarse) != order(fine);
    ASSERT_FALSE((is_covered & has_changed).any().item<bool>()) << trial;
    covered += is_covered.sum().item<int64_t>();
    changed += has_changed.sum().item<int64_t>();
  }
  EXPECT_GT(covered, 1000);
  EXPECT_GT(changed, 300);
}

}  // namespace
}  // namespace residua
