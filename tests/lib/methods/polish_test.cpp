#include "methods/polish.hpp"

#include "tests/lib/methods/dense_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr int64_t parameters = 9;

class Polishing : public testing::Test {
 protected:
  RandomStream random{5};
  DenseRows rows{.a = random.normal({6, parameters}), .offset = random.normal({6})};
  DenseConstraints constraints{rows};
  Tensor theta = random.normal({parameters});
  Polish polish{{.search_rows = DenseConstraints::audit_rows, .damping = 0.3}, at::kCPU};

  double damping() const { return polish.state().at("damping").item<double>(); }
};

/// The minimiser of |A x - y|^2 + lambda |x - near|^2, from the normal equations.
Tensor least_squares(const Tensor& a, const Tensor& y, const Tensor& lambda, const Tensor& near) {
  const Tensor normal = a.t().mm(a) + lambda * at::eye(parameters, at::kDouble);
  return at::linalg_solve(normal, a.t().mv(y) + lambda * near);
}

TEST_F(Polishing, StepsAreDampedTowardsTheMomentumAndReadNothingBack) {
  const int64_t reads = read_back_count();
  Tensor p = at::zeros_like(theta);
  for (const double expected_damping : {0.3, 0.15, 0.1}) {
    ASSERT_DOUBLE_EQ(damping(), expected_damping);
    const Tensor b = rows.a.mv(theta) + rows.offset;
    p = least_squares(rows.a, b, expected_damping * energy(b), 0.97 * p);
    const Tensor next = polish.step(theta, constraints, random);
    EXPECT_LT(relative_error(next, theta - 0.5 * p), 1e-10);
    theta = next;
  }
  EXPECT_EQ(read_back_count(), reads);
  EXPECT_THAT(read_back(polish.taken()), ElementsAre(0, 3, 0, 0));
}

TEST_F(Polishing, TheSearchRowsChooseTheLength) {
  const Tensor p = 2 * (theta - Polish(polish).step(theta, constraints, random));
  for (const double a : Polish::lengths) {
    polish.restart();
    constraints.audit.offset = -rows.a.mv(theta - a * p);
    EXPECT_LT(relative_error(polish.step(theta, constraints, random), theta - a * p), 1e-10) << a;
  }
}

TEST_F(Polishing, FailedSearchesKeepThetaRaiseTheDampingAndThenDropTheMomentum) {
  constraints.audit.offset = -rows.a.mv(theta);
  for (const bool keeps_momentum : {true, false}) {
    EXPECT_TRUE(polish.step(theta, constraints, random).equal(theta));
    EXPECT_EQ(polish.state().at("p").any().item<bool>(), keeps_momentum);
  }
  EXPECT_DOUBLE_EQ(damping(), 4 * 0.3);
}

TEST_F(Polishing, RowsThatAreNotFiniteOrAllZeroLeaveNoTrace) {
  for (const double factor : {std::nan(""), 0.0}) {
    constraints.support = {.a = factor * rows.a, .offset = factor * rows.offset};
    EXPECT_TRUE(polish.step(theta, constraints, random).equal(theta));
    EXPECT_FALSE(polish.state().at("p").any().item<bool>());
  }
}

/// Rosenbrock's valley: b = (10 (y - x^2), 1 - x).
struct Valley final : Support, Constraints {
  Tensor residual(const Tensor& theta) const override {
    return at::stack({10 * (theta[1] - theta[0].square()), 1 - theta[0]});
  }
  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    const Tensor c = at::tensor({-20 * theta[0].item<double>(), 10.0, -1.0, 0.0}).view({2, 2});
    return std::make_unique<DenseLinearisation>(residual(theta), c);
  }
  std::unique_ptr<Support> draw(int64_t /*rows*/, const RandomStream& /*random*/) const override {
    return std::make_unique<Valley>();
  }
};

TEST(Polish, ItsPathBendsWithAValley) {
  // A straight half step from the floor at x = -1 would end at (0, -1), 1 below the floor.
  Polish polish({.damping = 1e-12, .damping_min = 1e-12}, at::kCPU);
  const Tensor next = polish.step(at::tensor({-1.0, 1.0}), Valley(), RandomStream(0));
  EXPECT_LT(next.abs().max().item<double>(), 1e-8);
}

}  // namespace
}  // namespace residua
