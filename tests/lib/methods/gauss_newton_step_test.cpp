#include "methods/levenberg_marquardt.hpp"
#include "tests/support/teams.hpp"
#include "tests/support/testing.hpp"

namespace residua::gauss_newton_step_test {
namespace {

TEST(DenseAlgebra, MatchesLibTorchInEveryLayout) {
  ASSERT_TRUE(has_openblas()) << "the environment has it, so it must load";
  RandomStream random(1);
  const Tensor wide = random.normal({9, 40});
  for (const Tensor& x : {wide, wide.t(), wide.narrow(1, 3, 17), wide.narrow(1, 3, 17).t(),
                          wide.narrow(0, 0, 1), wide.to(at::kFloat)}) {
    const double tolerance = x.scalar_type() == at::kFloat ? 1e-5 : 1e-14;
    const Tensor v = random.normal({x.size(1)}).to(x.dtype());
    EXPECT_LT(relative_error(lower_gram(x).tril(), x.mm(x.t()).tril()), tolerance);
    EXPECT_LT(relative_error(matrix_times(x, v), x.mv(v)), tolerance);
  }
}

TEST(DenseAlgebra, AMatrixThatIsNotDefiniteHasNoSolution) {
  const Tensor a = at::tensor({1.0, 2.0, 2.0, 1.0}, at::kDouble).view({2, 2});
  EXPECT_TRUE(Cholesky(a).solve(at::ones({2}, at::kDouble)).isnan().all().item<bool>());
}

TEST(DampedSolver, GivesTheSameMinimiserFromRowsAsFromWeights) {
  RandomStream random(2);
  for (const auto& [m, p] : {std::pair(30, 12), std::pair(12, 30), std::pair(12, 12)}) {
    const Tensor c = random.normal({m, p});
    const Tensor y = random.normal({m});
    const ExplicitLinearisation rows(y, c);
    EXPECT_EQ(rows.normal_matrix_if_smaller().has_value(), p < m);
    const Tensor expected =
        at::linalg_solve(c.t().mm(c) + 0.3 * at::eye(p, at::kDouble), c.t().mv(y));
    EXPECT_LT(relative_error(DampedSolver(rows, at::full({}, 0.3, at::kDouble))(y), expected),
              1e-11);
  }
}

/// Rosenbrock's valley, b = (10 (y - x^2), 1 - x), whose floor is curved.
struct Valley final : Support {
  Tensor residual(const Tensor& theta) const override {
    return at::stack({10 * (theta[1] - theta[0] * theta[0]), 1 - theta[0]});
  }
  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    const auto x = theta[0].item<double>();
    return std::make_unique<ExplicitLinearisation>(
        residual(theta), at::tensor({-20 * x, 10.0, -1.0, 0.0}, at::kDouble).view({2, 2}));
  }
};

TEST(LevenbergMarquardt, FollowsACurvedValleyDownAndNeverClimbs) {
  const Valley valley;
  const Tensor start = at::tensor({-1.2, 1.0}, at::kDouble);
  Iterate iterate{.theta = start, .damping = at::ones({}, at::kDouble), .step = 0 * start};
  for (int step = 0; step < 24; ++step) {
    const auto rows = valley.linearise(iterate.theta);
    iterate =
        levenberg_marquardt_step(iterate, valley, *rows, DampedSolver(*rows, iterate.damping));
    EXPECT_LE(energy(valley.residual(iterate.theta)).item<double>(),
              energy(rows->residual()).item<double>());
  }
  EXPECT_LT(relative_error(iterate.theta, at::ones({2}, at::kDouble)), 1e-10);
}

TEST(Cholesky, ATeamFactorsALargeMatrixOrFindsThatItCannot) {
  constexpr int64_t n = 811;
  RandomStream random(3);
  const Tensor x = random.normal({n, 40});
  const Tensor a = x.mm(x.t()) + at::eye(n, at::kDouble);
  const Tensor y = random.normal({n});
  const Tensor lower = a.masked_fill(at::ones({n, n}, at::kBool).triu(1), NAN);
  for (const Tensor& found : in_a_team(3, [&] { return Cholesky(lower.clone()).solve(y); })) {
    EXPECT_LT(relative_error(a.mv(found), y), 1e-10);
  }
  lower[500][500] = -1;
  const Tensor none = in_a_team(2, [&] { return Cholesky(lower.clone()).solve(y); }).back();
  EXPECT_TRUE(none.isnan().all().item<bool>());
}

}  // namespace
}  // namespace residua::gauss_newton_step_test
