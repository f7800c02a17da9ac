#include "solvers/tangent/backtracking.hpp"

#include "tests/solvers/tangent/checks.hpp"

namespace residua {
namespace {

/// Phi(w) = shift + bend (w - 1)^2 in every entry.
Backtracking problem(double initial, double shift, double bend) {
  const auto parabola = [=](int64_t /*k*/, const Tensor& w, const Tensor& z) {
    return FrameStep{shift + bend * (w - 1).square(), z.defined() ? 2 * bend * (w - 1) * z : z};
  };
  return {{.duration = 1, .frames = 2},
          {.map = parabola,
           .initial = at::full({1, 3}, initial, at::kDouble),
           .weights = at::ones({1, 3}, at::kDouble)}};
}

Tensor ones() { return at::ones({2, 1, 3}, at::kDouble); }

// The full step takes the last frame from 1 to `shift`.
TEST(Backtracking, TakesTheLongestStepThatStaysPositive) {
  for (const auto& [shift, alpha] :
       {std::pair(0.1, 1.0), std::pair(0.0, 0.75), std::pair(-0.5, 0.5), std::pair(-2.0, 0.25),
        std::pair(-6.0, 0.125), std::pair(-14.0, 0.0625), std::pair(-15.0, 0.0)}) {
    const NewtonStep step = problem(1, shift, 0).newton_step(ones());
    EXPECT_EQ(step.alpha, alpha);
    EXPECT_DOUBLE_EQ(step.delta[1][0][0].item<double>(), alpha * (shift - 1));
    EXPECT_EQ(step.remark.empty(), alpha == 1);
    EXPECT_EQ(step.remark.starts_with("uncorrected"), alpha == 0);
  }
}

// Each entry's energy is (1 - alpha)^2 + bend^2 alpha^4.
TEST(Backtracking, TakesTheLongestStepThatDoesNotRaiseTheResidual) {
  for (const auto& [bend, alpha] :
       {std::pair(0.9, 1.0), std::pair(1.1, 0.75), std::pair(2.0, 0.5), std::pair(100.0, 0.0)}) {
    const NewtonStep step = problem(2, 1, bend).newton_step(ones());
    EXPECT_EQ(step.alpha, alpha);
    EXPECT_EQ(step.remark.ends_with("raises the residual"), alpha < 1);
  }
}

TEST(Backtracking, AnExactAnchorTakesTheFullStep) {
  const NewtonStep step = problem(1, 1, 5).newton_step(ones() * (1 + 1e-15));
  EXPECT_EQ(step.alpha, 1);
  EXPECT_EQ(step.remark, "");
}

TEST(Backtracking, FloorsDensityAndPressureButNotVelocity) {
  Tensor w = ones();
  w[1] = -3;
  const NewtonStep step = problem(2, -1, 0).newton_step(w);
  EXPECT_EQ(step.alpha, 0);
  EXPECT_LT(relative_error((w + step.delta)[1][0], at::tensor({2e-6, 2e-6, -3.0}, at::kDouble)),
            1e-15);
  EXPECT_THAT(step.remark, AllOf(HasSubstr("2 of the anchor's"), HasSubstr("uncorrected")));
}

}  // namespace
}  // namespace residua
