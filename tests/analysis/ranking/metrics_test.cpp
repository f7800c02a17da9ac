#include "analysis/ranking/metrics.hpp"

#include <cmath>

#include "analysis/ranking/flips.hpp"
#include "analysis/statistics/detection.hpp"
#include "io/hdf5_reader.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using Numbers = std::vector<double>;

CaseMetrics measure(const Numbers& scores, const Numbers& fine, const Numbers& coarse) {
  return measure_case(at::tensor(scores), at::tensor(fine), at::tensor(coarse));
}

CaseMetrics measure(const Numbers& scores, const Numbers& losses) {
  return measure(scores, losses, losses);
}

Numbers parts(const Ratio& ratio) { return {ratio.sum, ratio.count}; }

TEST(RankingMetrics, AWrongWinnerCostsItsPairAndItsShareOfTheRange) {
  const CaseMetrics found = measure({2, 1, 3}, {1, 2, 5});
  EXPECT_THAT(parts(found.pairs), ElementsAre(2, 3));
  EXPECT_THAT(parts(found.tolerant_top1), ElementsAre(0, 1));
  EXPECT_THAT(parts(found.exact_top1), ElementsAre(0, 1));
  EXPECT_EQ(found.regret.value(), 0.25);
}

TEST(RankingMetrics, ANearTieCountsOnlyInTheStrictMetrics) {
  const CaseMetrics found = measure({2, 1, 3}, {1, 1 + 5e-7, 2});
  EXPECT_THAT(parts(found.pairs), ElementsAre(2, 2));
  EXPECT_THAT(parts(found.strict_pairs), ElementsAre(2, 3));
  EXPECT_EQ(found.tolerant_top1.sum, 1);
  EXPECT_EQ(found.exact_top1.sum, 0);
}

TEST(RankingMetrics, EqualLossesAreNoPairAndEqualScoresDecideNone) {
  const CaseMetrics same = measure({1, 1}, {3, 3});
  EXPECT_EQ(same.strict_pairs.count, 0);
  EXPECT_EQ(same.exact_top1.sum, 1);
  EXPECT_EQ(same.regret.sum, 0);
  EXPECT_THAT(parts(measure({1, 1}, {3, 4}).pairs), ElementsAre(0, 1));
  EXPECT_NEAR(measure({2, 1}, {0, 1e-9}).regret.sum, 0.1, 1e-15);
}

TEST(RankingMetrics, WhatTheReferencesLeaveOpenCountsAsAnError) {
  // G = -0.1 +- 0.2 for the last two, and then for the first two.
  const CaseMetrics losers = measure({1, 2, 3}, {1, 5, 5.1}, {1, 5, 5.3});
  EXPECT_THAT(parts(losers.pairs), ElementsAre(2, 3));
  EXPECT_EQ(losers.indeterminate_pairs, 1);
  EXPECT_FALSE(losers.indeterminate_winner);
  EXPECT_EQ(losers.exact_top1.sum, 1);

  const CaseMetrics leaders = measure({1, 2, 3}, {1, 1.1, 5}, {1, 1.3, 5});
  EXPECT_TRUE(leaders.indeterminate_winner);
  EXPECT_EQ(leaders.tolerant_top1.sum + leaders.exact_top1.sum, 0);

  // A tie that might not be one stays in the denominator.
  EXPECT_THAT(parts(measure({1, 2}, {1, 1}, {1, 1.1}).pairs), ElementsAre(0, 1));
}

TEST(RankingMetrics, AFailedCaseIsWrongThroughout) {
  for (const CaseMetrics& found :
       {measure({NAN, NAN}, {1, 2}), measure({1, 2}, {1, NAN}), measure({NAN, NAN}, {NAN, NAN})}) {
    EXPECT_THAT(parts(found.pairs), ElementsAre(0, 1));
    EXPECT_EQ(found.tolerant_top1.sum + found.exact_top1.sum, 0);
    EXPECT_EQ(found.regret.sum, 1);
  }
}

TEST(RankingMetrics, AModelThatWasSetAsideIsInNoPair) {
  const CaseMetrics found = measure({NAN, 1, 3, 2}, {NAN, 1, 2, 3});
  EXPECT_THAT(parts(found.pairs), ElementsAre(2, 3));
  EXPECT_THAT(parts(found.exact_top1), ElementsAre(1, 1));
  EXPECT_EQ(found.regret.sum, 0);
}

TEST(RankingMetrics, SumsSkipUnknownTruthButCountAFailedCase) {
  const Tensor scores = at::tensor(Numbers{1, 2, 1, 2, NAN, NAN}).view({3, 2});
  const Tensor losses = at::tensor(Numbers{1, 2, NAN, NAN, 1, 2}).view({3, 2});
  EXPECT_THAT(parts(measure_cases(scores, losses).exact_top1), ElementsAre(1, 2));
}

TEST(RankingMetrics, GiveTheKnownCountsOfTheTestLibrary) {
  const Hdf5Reader expected("tests/data/burgers.expected.h5");
  const Tensor losses = expected.read("true_loss");
  const auto counts = [&](const std::string& dataset) {
    Ratio pairs;
    Ratio winners;
    for (int64_t c = 0; c < losses.size(0); ++c) {
      const CaseMetrics found = measure_case(expected.read(dataset)[c], losses[c], losses[c]);
      pairs.add(found.strict_pairs);
      winners.add(found.exact_top1);
    }
    return Numbers{pairs.sum, pairs.count, winners.sum};
  };
  EXPECT_THAT(counts("mean/scores"), ElementsAre(168, 168, 6));
  EXPECT_THAT(counts("raw_residual_energy"), ElementsAre(110, 168, 4));
}

TEST(Metrics, ThreeWayPairsCountTiesOnBothSides) {
  const Tensor losses = at::tensor({1.0, 1.0 + 1e-7, 2.0}, at::kDouble);
  const auto right = [&](const std::vector<double>& scores) {
    return measure_case(at::tensor(scores), losses, losses).three_way_pairs.sum;
  };
  EXPECT_EQ(right({5.0 + 1e-7, 5.0, 6.0}), 3);
  EXPECT_EQ(right({5.0, 5.1, 6.0}), 2);
  EXPECT_EQ(right({5.0, 5.0, 5.0}), 1);
  EXPECT_EQ(right({NAN, NAN, NAN}), 0);
}

TEST(Flips, CountOnlyReversalsInTheTruthsDirection) {
  const auto two_models = [](const std::vector<double>& gaps) {
    return at::constant_pad_nd(at::tensor(gaps).unsqueeze(1), {0, 1});
  };
  const FlipCounts counts =
      count_flips(two_models({1, -1, 1, -1, -1, NAN, 1}), two_models({1, -1, -1, 1, -1, 1, 1}));
  EXPECT_EQ(counts.scored, 3);
  EXPECT_EQ(counts.truly, 4);
  EXPECT_EQ(counts.both, 1);
}

TEST(Detection, HasTheAreasOfAWorkedExample) {
  // The events lie first, and level with one other: (3 + 1.5) / 6, and (1 + 2 / 4) / 2.
  const Detection found = detection_of(at::tensor({9.0, 7.0, 5.0, 5.0, 1.0}, at::kDouble),
                                       at::tensor({1, 0, 1, 0, 0}) == 1);
  EXPECT_DOUBLE_EQ(found.roc_area, 0.75);
  EXPECT_DOUBLE_EQ(found.average_precision, 0.75);
  EXPECT_TRUE(std::isnan(detection_of(at::ones({2}, at::kDouble), at::zeros({2}) == 1).roc_area));
}

}  // namespace
}  // namespace residua
