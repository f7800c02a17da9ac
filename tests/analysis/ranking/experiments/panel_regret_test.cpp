#include "analysis/ranking/experiments/panel_regret.hpp"

#include <cmath>

#include "rank/scores.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(PanelChoice, ASmallerPanelTakesTheFirstInputsOfEveryStratum) {
  // Two strata of two inputs. The first two rows alone would choose model 1.
  const Tensor scores =
      at::tensor({0.0, 1.0, 9.0, 0.0, 0.0, 1.0, 0.0, 1.0}, at::kDouble).view({4, 2});
  EXPECT_EQ(choose_from_panel(scores, 2, 2), 0);
  EXPECT_EQ(choose_from_panel(scores, 2, 4), 1);
  scores[0] = NAN;
  EXPECT_EQ(choose_from_panel(scores, 2, 2), 0);
  scores[2] = NAN;
  EXPECT_EQ(choose_from_panel(scores, 2, 2), no_winner);
}

TEST(PanelRegret, ComesFromMeanLossesAndResamplesPanels) {
  // The mean losses are 1, 2 and 5, and the last model is set aside.
  const PanelLibrary library{
      .panels = {{.cluster = 0, .choices = {0, 3}}, {.cluster = 1, .choices = {1, no_winner}}},
      .deployment = {{.cluster = 2, .losses = {2, 0, 5, 0}},
                     {.cluster = 3, .losses = {0, 4, 5, NAN}}}};
  const std::vector<PanelFigures> figures = judge_panels({&library}, {0, 0, 1, 2}, 2, 2);
  EXPECT_EQ(figures[0].regret.value, 0.125);
  EXPECT_EQ(figures[0].regret.low, 0);
  EXPECT_EQ(figures[0].regret.high, 0.25);
  EXPECT_EQ(figures[0].within_tolerance.value, 0.5);
  EXPECT_EQ(figures[1].regret.value, 1);
  EXPECT_EQ(figures[1].within_tolerance.value, 0);
  EXPECT_EQ(figures[1].excess.value, 0.875);
}

TEST(PanelRegret, ResamplesDeploymentInputsToo) {
  const PanelLibrary library{
      .panels = {{.cluster = 0, .choices = {0}}},
      .deployment = {{.cluster = 1, .losses = {0, 3}}, {.cluster = 2, .losses = {1, 0}}}};
  const Estimate regret = judge_panels({&library}, {0, 1, 1}, 1, 1).front().regret;
  EXPECT_THAT((std::vector{regret.value, regret.low, regret.high}), ElementsAre(0, 0, 1));
}

TEST(PanelBound, HoldsTheMeansOfBoundedScores) {
  const Tensor population = at::tensor({0.4, 0.5, 0.9}, at::kDouble);
  RandomStream random(1);
  int outside = 0;
  for (int panel = 0; panel < 200; ++panel) {
    const Tensor scores = (random.uniform({48, 3}) < population).to(at::kDouble);
    const PanelBound bound = bound_of_panel(scores, 1, 48);
    EXPECT_DOUBLE_EQ(bound.radius, std::sqrt(std::log(120) / 96));
    outside += (scores.mean(0) - population).abs().max().item<double>() > bound.radius;
  }
  EXPECT_LE(outside, 10);
  const Tensor steady = population.expand({6, 3}).clone();
  steady[0].fill_(NAN);
  EXPECT_NEAR(bound_of_panel(steady, 3, 6).lead, 0.1, 1e-15);
}

}  // namespace
}  // namespace residua
