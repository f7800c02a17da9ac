#include "analysis/ranking/experiments/certificate_counts.hpp"

#include <cmath>

#include "tests/support/testing.hpp"

namespace residua {
namespace {

Tensor gaps_of(const std::vector<double>& losses) {
  const Tensor loss = at::tensor(losses, at::kDouble);
  return loss.unsqueeze(1) - loss;
}

/// Intervals of one radius around the gaps of the losses 0, 1 and 4.
CertificateCounts counted(double radius, const TrueGaps& truth, double tolerance = 0) {
  const Tensor gap = gaps_of({0, 1, 4});
  const Tensor width = at::full_like(gap, radius).fill_diagonal_(0);
  CertificateCounts counts;
  counts.add({.lower = gap - width, .upper = gap + width, .gap = gap, .bound = width}, truth,
             tolerance);
  return counts;
}

std::vector<int64_t> listed(const DecisionErrors& errors) {
  return {errors.wrong_pairs, errors.indeterminate_pairs, errors.wrong_winners};
}

const TrueGaps& mixed_truth() {
  // The references swap the first two models.
  static const TrueGaps truth{
      .same_grid = gaps_of({0, 1, 4}), .fine = gaps_of({1, 0, 4}), .coarse = gaps_of({6, 5, 8.5})};
  return truth;
}

TEST(CertificateCounts, JudgesEachDecisionByEachTruth) {
  const CertificateCounts counts = counted(0.5, mixed_truth());
  EXPECT_EQ(counts.certified_pairs, 3);
  EXPECT_EQ(counts.strict_winners, 1);
  EXPECT_EQ(counts.largest_ratio, 0.5);
  // The ratios are 1/2, 1/6 and 1/8.
  EXPECT_EQ(counts.ratios_up_to.at(-1 - least_exponent), 0);
  EXPECT_EQ(counts.ratios_up_to.at(0 - least_exponent), 3);
  EXPECT_THAT(listed(counts.same_grid), ElementsAre(0, 0, 0));
  EXPECT_THAT(listed(counts.reference), ElementsAre(1, 0, 1));

  const TrueGaps unsure{
      .same_grid = gaps_of({0, 5, 4}), .fine = gaps_of({0, 1, 4}), .coarse = gaps_of({0, 3, 6})};
  EXPECT_THAT(listed(counted(0.5, unsure).same_grid), ElementsAre(1, 0, 0));
  EXPECT_THAT(listed(counted(0.5, unsure).reference), ElementsAre(0, 1, 0));
}

TEST(CertificateCounts, ATolerantWinnerIsWrongOnlyBeyondTheTolerance) {
  const CertificateCounts counts = counted(1.5, mixed_truth(), 0.5);
  EXPECT_EQ(counts.certified_pairs, 2);
  EXPECT_EQ(counts.strict_winners, 0);
  EXPECT_EQ(counts.tolerant_winners, 1);
  EXPECT_THAT(listed(counts.reference), ElementsAre(0, 0, 1));
  EXPECT_THAT(listed(counted(1.5, mixed_truth(), 1).reference), ElementsAre(0, 0, 0));
}

TEST(CertificateCounts, WhatProvesNothingStaysInTheDenominator) {
  for (const double radius : {HUGE_VAL, undefined}) {
    const CertificateCounts counts = counted(radius, mixed_truth());
    EXPECT_EQ(counts.pairs, 3);
    EXPECT_EQ(counts.certified_pairs + counts.strict_winners + counts.tolerant_winners, 0);
    EXPECT_FALSE(std::isfinite(counts.largest_ratio));
  }
}

}  // namespace
}  // namespace residua
