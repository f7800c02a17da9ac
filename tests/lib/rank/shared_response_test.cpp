#include "rank/shared_response.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "rank/baselines.hpp"
#include "rank/refinement.hpp"
#include "rank/scores.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// F(w) = d (w - u), for which one correction is exact, while the residual is weighted by d.
class Diagonal final : public Physics {
 public:
  Diagonal(Tensor d, Tensor u) : d_(std::move(d)), u_(std::move(u)) {}
  Tensor lift(const Tensor& prediction) const override { return prediction; }
  Tensor task(const Tensor& state) const override { return state; }
  Tensor weights() const override { return at::full_like(u_, 0.5); }
  Tensor defect(const Tensor& state) const override { return d_ * (state - u_); }
  double energy(const Tensor& r) const override { return r.square().sum().item<double>(); }
  Tensor correction(const Tensor& state) const override { return -defect(state) / d_; }

 private:
  Tensor d_;
  Tensor u_;
};

Tensor numbers(const std::vector<double>& values) { return at::tensor(values, at::kDouble); }

TEST(SharedResponse, RecoversTheOrderThatTheRawResidualReverses) {
  const Diagonal physics(numbers({1, 100}), numbers({1, 1}));
  const Tensor states = numbers({2, 1, 1, 1.5}).view({2, 2});
  for (const Anchor& anchor : anchors) {
    const Tensor scores = shared_response(physics, states, anchor).scores;
    EXPECT_LT(relative_error(scores, numbers({0.5, 0.125})), 1e-15) << anchor.name;
    EXPECT_EQ(winner_of(scores), 1);
  }
  EXPECT_LT(relative_error(raw_residual(physics, states), numbers({1, 2500})), 1e-15);
}

TEST(SharedResponse, FailsRatherThanGiveAScoreThatIsNotFinite) {
  const Diagonal singular(numbers({0, 1}), numbers({1, 1}));
  EXPECT_THROW(shared_response(singular, at::zeros({2, 2}, at::kDouble), anchors[0]), SolveFailure);
}

TEST(SharedResponse, EqualCandidatesTieExactlyAndTheFirstWins) {
  RandomStream random(1);
  for (const int64_t n : {3, 17, 101, 384}) {
    const Tensor u = random.normal({n});
    const Diagonal physics(at::ones_like(u), u);
    Tensor states = (u + 0.1 * random.normal({n})).repeat({7, 1});
    states[0] += 1;
    const Tensor scores = shared_response(physics, states, anchors[0]).scores;
    EXPECT_TRUE((scores.slice(0, 1) == scores[1]).all().item<bool>()) << n;
    EXPECT_EQ(winner_of(scores), 1);
  }
}

TEST(Medoid, SumsUnsquaredDistances) {
  // Squared distances would choose 3, which is nearest the mean.
  EXPECT_EQ(medoid(numbers({0, 1, 2, 3, 100}).unsqueeze(1), numbers({1})), 2);
}

TEST(Medoid, TakesTheLowestIndexAmongSumsThatAgreeToRounding) {
  // The corners of a square tie, until the third moves towards the centre.
  const auto medoid_after = [](double move) {
    return medoid(numbers({0, 0, 1, 0, 1 - move, 1 - move, 0, 1}).view({4, 2}), numbers({1, 1}));
  };
  EXPECT_EQ(medoid_after(1e-13), 0);
  EXPECT_EQ(medoid_after(1e-9), 2);
}

TEST(Standings, OrderByMeanScoreAndSkipFailedCases) {
  const auto table = standings(numbers({1, 2, NAN, NAN, 1, 2, 10, 2}).view({4, 2}));
  ASSERT_EQ(table.size(), 2);
  EXPECT_EQ(table[0].candidate, 1);
  EXPECT_EQ(table[0].wins, 1);
  EXPECT_EQ(table[0].mean_score, 2);
  EXPECT_EQ(table[1].wins, 2);
  EXPECT_EQ(table[1].mean_score, 4);
  EXPECT_EQ(winner_of(numbers({1, NAN})), no_winner);
}

TEST(Standings, AModelGainsNothingByMissingTheHardCase) {
  const auto table = standings(numbers({2, 1, NAN, 9}).view({2, 2}));
  EXPECT_EQ(table[0].candidate, 1);
  EXPECT_EQ(table[0].wins, 2);
  EXPECT_EQ(table[1].mean_score, 2);
  EXPECT_EQ(table[1].set_aside, 1);
}

TEST(SecondStep, TrustsAnExactStepButNeverAShortenedOne) {
  const Diagonal physics(numbers({1, 100}), numbers({1, 1}));
  const Tensor states = numbers({2, 1, 1, 1.5}).view({2, 2});
  CorrectedAnchor first = correct_anchor(physics, states, anchors[0]);
  EXPECT_EQ(second_step(physics, first, states).trusted_winner, 1);
  first.step.alpha = 0.75;
  const SecondStep shortened = second_step(physics, first, states);
  EXPECT_EQ(shortened.trusted_winner, no_winner);
  EXPECT_FALSE(shortened.trusted.any().item<bool>());
}

TEST(SecondStep, AnAnchorThatIsTheSolutionHasNoContractionToMeasure) {
  const Diagonal physics(numbers({1, 1}), numbers({1, 1}));
  const Tensor states = numbers({4, 1, 0, 1, -1, 1}).view({3, 2});
  const SecondStep second =
      second_step(physics, correct_anchor(physics, states, anchors[0]), states);
  EXPECT_EQ(second.theta, 0);
  EXPECT_EQ(second.trusted_winner, 1);
}

}  // namespace
}  // namespace residua
