#include "methods/oracle.hpp"
#include "pinn/pinn_constraints.hpp"
#include "pinn/pinn_objective.hpp"
#include "pinn/sampling.hpp"
#include "tests/lib/pinn/coupled_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

class OnBothNetworks : public testing::TestWithParam<std::string> {
 protected:
  // Enough points for several blocks, so that the causal sums are carried between them.
  CoupledProblem coupled{{"model.kind=" + GetParam(), "train.causal=true", "train.batch=8400"}};
  const Network& network = coupled.recipe.network;
  RandomStream random{8};
  Tensor theta = generic_parameters(network, random.child("theta"));
  Tensor tracked = theta.clone().requires_grad_();
  Tensor weights = at::tensor({1.0, 3.0, 10.0, 0.5, 2.0});
};

TEST_P(OnBothNetworks, CausalObjectiveAndItsGradientsMatchAutograd) {
  PinnObjective objective(coupled.problem, network, coupled.recipe.batch, theta.options());
  objective.draw(random);
  ASSERT_LT(block_points({network, theta}, jet_shape({{1, 1}, {0, 3}})),
            4200);  // Blocks end in chunks.
  const Tensor times = objective.points(0).select(1, 0);
  ASSERT_TRUE((times.diff() >= 0).all().item<bool>());

  const auto squares = [&](int64_t k) {
    return coupled.residual(k, tracked, objective.points(k)).square();
  };
  const Tensor chunks = at::stack({squares(0), squares(1)}).view({2, 4, -1}).mean(2);
  const Tensor before = chunks.detach().mm(at::ones({4, 4}, at::kDouble).triu(1));
  const Tensor factors = (-0.3 * before).exp().amin(0);
  ASSERT_THAT(factors[3].item<double>(), AllOf(testing::Gt(1e-6), testing::Lt(0.9)));
  const Tensor losses = at::cat(
      {(factors * chunks).mean(1),
       at::stack({squares(2).mean(), squares(3).mean(), squares(4).view({2, 5}).mean(1).sum()})});
  const Tensor gradients = jacobian_of(losses, tracked);

  const Evaluation found = objective.evaluate(theta, weights, {});
  EXPECT_LT(relative_error(found.losses / losses, at::ones({5})), 1e-10);
  EXPECT_LT(relative_error(found.gradient, gradients.t().mv(weights)), 1e-10);
  const auto [each_loss, by_family] = objective.by_family(theta);
  EXPECT_TRUE(each_loss.equal(found.losses));
  for (int64_t k = 0; k < 5; ++k) EXPECT_LT(relative_error(by_family[k], gradients[k]), 1e-10) << k;
}

TEST_P(OnBothNetworks, ConstraintsMatchAutogradAndConvergedCgADenseSolve) {
  const std::vector<int64_t> counts{9, 9, 2, 2, 2};
  std::vector<Tensor> parts;
  for (int64_t k = 0; k < 5; ++k) {
    const Tensor points = draw_points(coupled.problem.axes, coupled.problem.families[k].sides,
                                      counts[k], random.child(k));
    parts.push_back((2 * weights[k] / counts[k]).sqrt() * coupled.residual(k, tracked, points));
  }
  const Tensor b = at::cat(parts).detach();
  const Tensor c = jacobian_of(at::cat(parts), tracked);

  const PinnConstraints constraints(coupled.problem, network, weights, theta.options());
  const auto support = constraints.draw(24, random);
  const auto rows = support->linearise(theta);
  const Tensor v = random.normal(theta.sizes());
  const Tensor q = random.normal({24});
  EXPECT_LT(relative_error(support->residual(theta), b), 1e-10);
  EXPECT_LT(relative_error(rows->residual(), b), 1e-10);
  EXPECT_LT(relative_error(rows->apply(v), c.mv(v)), 1e-10);
  EXPECT_LT(relative_error(rows->apply_transposed(q), c.t().mv(q)), 1e-10);

  const Tensor diagonal = 0.1 + random.uniform(theta.sizes());
  const Tensor lambda = at::scalar_tensor(0.1, at::kDouble);
  const Tensor d = align(*rows, [&](const Tensor& x) { return diagonal * x; }, lambda, 300).d;
  const Tensor dense = -at::linalg_solve(c.t().mm(c) + (lambda / diagonal).diag(), c.t().mv(b));
  EXPECT_LT(relative_error(d, dense), 1e-9);
}

TEST_P(OnBothNetworks, MultipliersFollowTheirPointsAlsoInASubset) {
  PinnObjective objective(coupled.problem, network, {.conditions = 8, .physics = false},
                          theta.options());
  objective.draw(random);
  // Each multiplier is its point's residual, so mean(lambda r) has half the gradient of the loss.
  const std::vector<Tensor> residuals = objective.fixed_residuals(theta);
  ASSERT_EQ(residuals[4].size(0), 10);
  EXPECT_LT(relative_error(residuals[2], coupled.residual(2, tracked, objective.points(2))), 1e-10);
  EXPECT_LT(relative_error(objective.evaluate(theta, weights, residuals).gradient,
                           objective.evaluate(theta, weights + 0.5, {}).gradient),
            1e-12);
}

INSTANTIATE_TEST_SUITE_P(Pinn, OnBothNetworks, testing::Values("mlp", "piratenet"));

TEST(Sampling, PointsLieWhereTheirFamilyHolds) {
  const CoupledProblem coupled({});
  PinnObjective objective(coupled.problem, coupled.recipe.network, coupled.recipe.batch,
                          at::kDouble);
  objective.draw(RandomStream(0));
  EXPECT_LT(
      relative_error(objective.points(2).t(),
                     at::stack({at::zeros({7}, at::kDouble), at::linspace(-1, 3, 7, at::kDouble)})),
      1e-15);
  EXPECT_THAT(read_back(objective.points(4).select(1, 1)),
              ElementsAre(-1, -1, -1, -1, -1, 3, 3, 3, 3, 3));

  const std::vector<Axis>& axes = coupled.problem.axes;
  const Tensor inside = draw_points(axes, {}, 10000, RandomStream(0));
  EXPECT_LT(relative_error(inside.amin(0), at::tensor({0.0, -1.0})), 0.01);
  EXPECT_LT(relative_error(inside.amax(0), at::tensor({2.0, 3.0})), 0.01);
  const Tensor x =
      draw_points(axes, coupled.problem.families[4].sides, 10, RandomStream(0)).select(1, 1);
  EXPECT_EQ((x == -1).sum().item<int64_t>(), 5);
  EXPECT_EQ((x == 3).sum().item<int64_t>(), 5);
}

TEST(Sampling, ACoarseReferenceGridDoesNotThinTheConditions) {
  const CoupledProblem coupled({"train.condition_nodes=6"});
  PinnObjective objective(coupled.problem, coupled.recipe.network, coupled.recipe.batch,
                          at::kDouble);
  objective.draw(RandomStream(0));
  EXPECT_EQ(objective.points(2).size(0), 7);
  EXPECT_EQ(objective.points(4).size(0), 2 * 6);
}

TEST(Sampling, ASubsetOfConditionNodesEstimatesTheWholeLoss) {
  const CoupledProblem coupled({});
  const Network& network = coupled.recipe.network;
  const Tensor theta = generic_parameters(network, RandomStream(0));
  const auto mean_losses = [&](int64_t conditions, int draws) {
    PinnObjective objective(coupled.problem, network, {.conditions = conditions, .physics = false},
                            at::kDouble);
    Tensor sum = at::zeros({5}, at::kDouble);
    for (int draw = 0; draw < draws; ++draw) {
      objective.draw(RandomStream(draw));
      sum += objective.evaluate(theta, at::ones_like(sum), {}).losses;
    }
    return sum.slice(0, 2) / draws;
  };
  EXPECT_LT(relative_error(mean_losses(4, 1000) / mean_losses(0, 1), at::ones({3})), 0.08);
}

TEST(Sampling, EquationsGetThreeQuartersOfTheRows) {
  std::vector<Family> families = CoupledProblem({}).problem.families;
  EXPECT_THAT(share_rows(families, 1024), ElementsAre(384, 384, 85, 85, 86));
  EXPECT_THAT(share_rows(families, 1), testing::Each(1));
  families.resize(2);
  EXPECT_THAT(share_rows(families, 1024), ElementsAre(512, 512));
}

}  // namespace
}  // namespace residua
