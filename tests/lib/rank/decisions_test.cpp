#include "rank/decisions.hpp"

#include <cmath>

#include "core/random.hpp"
#include "rank/scores.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// The gaps of these losses, each known to within `radius`.
GapBounds around(const std::vector<double>& losses, double radius) {
  const Tensor loss = at::tensor(losses, at::kDouble);
  const Tensor gap = loss.unsqueeze(1) - loss;
  const Tensor width = at::full_like(gap, radius).fill_diagonal_(0);
  return {.lower = gap - width, .upper = gap + width, .gap = gap, .bound = 2 * width};
}

TEST(CertifiedChoice, GoesFromStrictThroughTolerantToAbstainingAsBoundsWiden) {
  const auto winners = [](double radius) {
    const CertifiedChoice choice = decide_from(around({2, 1, 5}, radius), 0.25);
    return std::vector{choice.winner, choice.tolerant_winner};
  };
  EXPECT_THAT(winners(0.5), ElementsAre(1, 1));
  EXPECT_THAT(winners(1), ElementsAre(no_winner, 1));
  EXPECT_THAT(winners(1.25), ElementsAre(no_winner, 1));
  EXPECT_THAT(winners(1.5), ElementsAre(no_winner, no_winner));
  EXPECT_THAT(winners(NAN), ElementsAre(no_winner, no_winner));
}

TEST(CertifiedChoice, RegretIsTheWorstUpperBoundAndNeverNegative) {
  const Tensor regrets = decide_from(around({2, 1, 5}, 0.5), 0).regret_bounds;
  EXPECT_TRUE(regrets.equal(at::tensor({1.5, 0.0, 4.5}, at::kDouble)));
  EXPECT_EQ(decide_from(around({3}, HUGE_VAL), 0).winner, 0);
}

TEST(CertifiedChoice, AnIntersectionKeepsTheTighterEndsAndIsNeverEmpty) {
  const GapBounds both = intersection_of(around({0, 1}, 2), around({0, 2}, 1.5));
  EXPECT_EQ(both.lower[0][1].item<double>(), -3);
  EXPECT_EQ(both.upper[0][1].item<double>(), -0.5);
  EXPECT_THROW(intersection_of(around({0, 1}, 0.1), around({1, 0}, 0.1)), std::logic_error);
}

TEST(CertifiedChoice, SymmetricIntervalsAbstainWhereCentredOnesDecide) {
  const GapBounds centred = around({2, 1}, 0.75);
  EXPECT_EQ(decide_from(centred, 0).winner, 1);
  EXPECT_EQ(symmetric_bounds(centred).lower[1][0].item<double>(), -2.5);
  EXPECT_EQ(decide_from(symmetric_bounds(centred), 0).winner, no_winner);
}

TEST(Gaps, AreDifferencesOfLossesAndKeepTheirDigitsForClosePairs) {
  RandomStream random(2);
  const Tensor z = random.normal({3, 4});
  const Tensor tasks = random.normal({5, 3, 4});
  const Tensor weights = random.uniform({3, 4});
  const Tensor losses = ((z - tasks).square() * weights).sum({1, 2});
  EXPECT_LT(relative_error(gaps_at(z, tasks, weights), losses.unsqueeze(1) - losses), 1e-14);

  // 1^2 - (1 - 2^-60)^2, where both losses round to 1.
  const Tensor one = at::ones({1}, at::kDouble);
  const Tensor close = at::tensor({0.0, 0x1p-60}, at::kDouble).unsqueeze(1);
  EXPECT_DOUBLE_EQ(gaps_at(one, close, one)[0][1].item<double>(), 0x1p-59);
}

}  // namespace
}  // namespace residua
