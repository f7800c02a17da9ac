#include "rank/panel.hpp"

#include <cmath>

#include "rank/scores.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(PanelChoice, IntervalsAreTheNormalOnesAndTheLeadIsPaired) {
  constexpr int64_t cases = 400;
  RandomStream random(3);
  const Tensor hardness = 10 + random.normal({cases});
  const Tensor lead = 0.01 + 0.02 * random.normal({cases});
  const PanelChoice panel =
      choose_for_panel(at::stack({hardness + lead, hardness + 1, hardness}, 1));
  EXPECT_EQ(panel.best, 2);
  EXPECT_EQ(panel.runner_up, 0);
  for (const auto& [found, sample] :
       {std::pair(panel.mean_scores[2], hardness), std::pair(panel.lead, lead)}) {
    const auto mean = sample.mean().item<double>();
    const double reach = 1.96 * sample.std().item<double>() / std::sqrt(cases);
    EXPECT_NEAR(found.value, mean, 1e-12);
    EXPECT_NEAR(found.low, mean - reach, 0.06 * reach);
    EXPECT_NEAR(found.high, mean + reach, 0.06 * reach);
  }
}

TEST(PanelChoice, OneCaseHasNoIntervalAndNoCaseNoWinner) {
  const Tensor scores = at::tensor(std::vector<double>{2, 1, NAN, NAN}).view({2, 2});
  const PanelChoice one = choose_for_panel(scores);
  EXPECT_EQ(one.cases, 1);
  EXPECT_EQ(one.lead.value, 1);
  EXPECT_TRUE(std::isnan(one.mean_scores[1].low));
  EXPECT_EQ(choose_for_panel(scores.slice(0, 1)).best, no_winner);
}

}  // namespace
}  // namespace residua
