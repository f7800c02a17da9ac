#include "methods/gradient_surgery.hpp"
#include "methods/method.hpp"
#include "methods/oracle.hpp"
#include "tests/lib/methods/dense_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Tensor gram_of(const Tensor& g) { return g.mm(g.t()); }

TEST(Pcgrad, ProjectsGradientsThatConflictAndNoOthers) {
  const Tensor conflicting = at::tensor({1.0, 0.0, -1.0, 1.0}).view({2, 2});
  // (1, 0) becomes (0.5, 0.5), and (-1, 1) becomes (0, 1).
  const Tensor d = conflicting.t().mv(pcgrad(gram_of(conflicting), RandomStream(0)));
  EXPECT_LT(relative_error(d, at::tensor({0.5, 1.5})), 1e-14);
  const Tensor agreeing = RandomStream(0).uniform({4, 6});
  EXPECT_TRUE(pcgrad(gram_of(agreeing), RandomStream(0)).equal(at::ones({4}, at::kDouble)));
}

TEST(Pcgrad, ProjectsInTurnAsALoopInParameterSpaceDoes) {
  for (int seed = 0; seed < 10; ++seed) {
    const Tensor g = RandomStream(seed).child("g").normal({4, 3});
    RandomStream orders(seed);
    Tensor d = at::zeros({3}, at::kDouble);
    for (int64_t k = 0; k < 4; ++k) {
      Tensor h = g[k];
      for (const double other : read_back(orders.permutation(4))) {
        const Tensor gj = g[static_cast<int64_t>(other)];
        if (other != k) h = h - h.dot(gj).clamp_max(0) * gj / gj.dot(gj);
      }
      d += h;
    }
    EXPECT_LT(relative_error(g.t().mv(pcgrad(gram_of(g), RandomStream(seed))), d), 1e-10);
  }
}

TEST(Cagrad, NoDirectionInItsBallServesTheWorstFamilyBetter) {
  RandomStream random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const int64_t count = 2 + trial % 3;
    const Tensor g = random.normal({count, 4}) * (2 * random.uniform({count, 1})).exp();
    const Tensor mean = g.mean(0);
    const Tensor radius = 0.4 * mean.norm();
    const Tensor d = g.t().mv(cagrad(gram_of(g), 0.4)) * 1.16 / count;
    EXPECT_LT(relative_error((d - mean).norm(), radius), 1e-6);
    // Rivals on the ball's surface, both anywhere and close to d.
    Tensor offsets =
        at::cat({random.normal({2000, 4}), (d - mean) / radius + 0.01 * random.normal({2000, 4})});
    offsets = offsets * radius / offsets.square().sum(1, true).sqrt();
    const Tensor rivals = (mean + offsets).mm(g.t()).amin(1);
    EXPECT_LE(rivals.max().item<double>(), g.mv(d).min().item<double>() + 1e-6) << trial;
  }
}

TEST(Config, MatchesThePseudoinverseInParameterSpace) {
  RandomStream random(2);
  for (int trial = 0; trial < 10; ++trial) {
    const Tensor g = random.normal({3, 7}) * (8 * random.uniform({3, 1})).exp();
    if (trial == 0) g[2] = 5 * g[0];
    Tensor e = at::linalg_pinv(g / g.square().sum(1, true).sqrt(), 1e-10).sum(1);
    e = e / e.norm();
    EXPECT_LT(relative_error(g.t().mv(config(gram_of(g))), g.mv(e).sum() * e), 1e-9);
  }
  const Tensor opposed = at::tensor({1.0, 0.0, -2.0, 0.0}).view({2, 2});
  EXPECT_EQ(config(gram_of(opposed)).abs().max().item<double>(), 0);
}

ParameterLayout one_vector() {
  ParameterLayout layout;
  layout.add("theta", {4});
  return layout;
}

/// Gradient descent on two least-squares families, so that a step shows the gradient it was given.
class Baseline : public testing::Test {
 protected:
  static constexpr double rate = 0.01;
  RandomStream random{3};
  DenseObjective objective{random, 4};
  DenseConstraints constraints{objective.families[1]};
  std::unique_ptr<Optimizer> sgd = read_sgd(Settings())({});
  Tensor weights = at::tensor({1.0, 2.0});
  Tensor theta = random.normal({4});
  int64_t steps = 0;

  static std::unique_ptr<Method> named(const std::string& name,
                                       const Value::Table& constants = {}) {
    Value settings = Value::Table{{name, constants}};
    settings.set("train.method", name);
    return read_method(Settings(settings))(at::kCPU);
  }

  /// Takes a step, and returns the gradient that it implies.
  Tensor step(Method& method) {
    const Tensor before = theta;
    theta = method.step(theta, {objective, constraints, *sgd, weights, rate, random.child(steps++)})
                .parameters;
    return (before - theta) / rate;
  }
  Tensor weighted_gradient(const Tensor& factors) const {
    return objective.by_family(theta).gradients.t().mv(weights * factors);
  }
};

TEST_F(Baseline, AugmentedLagrangianStartsNativeAndReachesTheConstrainedMinimum) {
  const auto method = named("augmented-lagrangian", {{"max_growth", 4}});
  for (int n = 0; n < 100; ++n) {
    const Tensor native = weighted_gradient(at::ones({2}));
    ASSERT_LT(relative_error(step(*method), native), 1e-10);
  }
  EXPECT_LT(relative_error(method->state().at("multipliers/1"), 4 * objective.residual(1, theta)),
            1e-14);
  while (steps < 6000) step(*method);

  // The equation's loss is least, subject to the condition, where the KKT system holds.
  const DenseRows& equation = objective.families[0];
  const DenseRows& condition = objective.families[1];
  const Tensor kkt = at::cat({at::cat({equation.a.t().mm(equation.a), condition.a.t()}, 1),
                              at::cat({condition.a, at::zeros({3, 3}, at::kDouble)}, 1)});
  const Tensor solution =
      at::linalg_solve(kkt, -at::cat({equation.a.t().mv(equation.offset), condition.offset}));
  EXPECT_LT(relative_error(theta, solution.slice(0, 0, 4)), 1e-4);
}

TEST_F(Baseline, AugmentedLagrangianDoublesItsPenaltyWhileTheResidualStalls) {
  const auto method = named("augmented-lagrangian", {{"every", 2}, {"max_growth", 3}});
  const auto rms = [&] {
    return objective.residual(1, theta).square().mean().sqrt().item<double>();
  };
  Tensor lambda = at::zeros({3}, at::kDouble);
  double rho = 4;
  double previous = rms();
  int holds_below_the_cap = 0;
  for (int n = 1; n <= 200; ++n) {
    const Tensor expected = objective.pulled(0, 2 * objective.residual(0, theta)) +
                            objective.pulled(1, lambda + rho * objective.residual(1, theta));
    ASSERT_LT(relative_error(step(*method), expected), 1e-8) << n;
    if (n % 2 != 0) continue;
    lambda += rho * objective.residual(1, theta);
    const bool fell = rms() <= 0.9 * previous;
    holds_below_the_cap += fell && rho < 12 ? 1 : 0;
    rho = fell ? rho : std::min(2 * rho, 12.0);
    previous = rms();
  }
  EXPECT_GT(holds_below_the_cap, 0);
  EXPECT_EQ(rho, 12);
}

TEST_F(Baseline, PcgradAndConfigAreReachedByName) {
  objective.families[1] = {.a = objective.families[0].a + 0.3 * random.normal({5, 4}),
                           .offset = at::zeros({5}, at::kDouble)};
  objective.families[1].offset = -objective.residual(0, theta) - objective.residual(1, theta);
  Tensor g = objective.by_family(theta).gradients * weights.unsqueeze(1);
  ASSERT_LT(g[0].dot(g[1]).item<double>(), 0);
  EXPECT_LT(relative_error(step(*named("pcgrad")), g.t().mv(pcgrad(gram_of(g), random))), 1e-9);
  g = objective.by_family(theta).gradients * weights.unsqueeze(1);
  EXPECT_LT(relative_error(step(*named("config")), g.t().mv(config(gram_of(g)))), 1e-9);
}

TEST_F(Baseline, AblationsAreReachedByName) {
  const std::map<std::string, Ablation> ablations{{"oracle", Ablation::none},
                                                  {"identity", Ablation::identity},
                                                  {"first-order", Ablation::first_order},
                                                  {"unbounded", Ablation::unbounded},
                                                  {"no-audit", Ablation::no_audit}};
  for (const auto& [name, ablation] : ablations) {
    Value settings;
    settings.set("train.method", name);
    settings.set("oracle.audit_rows", DenseConstraints::audit_rows);
    const auto method = read_method(Settings(settings))(at::kCPU);
    Oracle direct({.audit_rows = DenseConstraints::audit_rows, .ablation = ablation}, at::kCPU);
    const OptimizerSite site{.layout = one_vector(), .options = at::kDouble};
    const auto first = read_adam(Settings())(site);
    const auto second = read_adam(Settings())(site);
    for (int n = 0; n < 40; ++n) {
      constraints =
          DenseConstraints({.a = random.normal({6, 4}), .offset = 10 * random.normal({6})});
      if (n % 2 == 0) constraints.audit.offset = -constraints.audit.offset;
      const NativeStep native =
          native_step(theta, {objective, constraints, *first, weights, rate, random});
      theta =
          method->step(theta, {objective, constraints, *second, weights, rate, random}).parameters;
      ASSERT_TRUE(theta.equal(
          direct.correct(native.parameters, native.proposal, constraints, random).parameters))
          << name;
    }
    EXPECT_GT(method->record().count("gates/accepted"), 0);
    EXPECT_EQ(method->record().count("gates/audit_rejected") == 0, name == "no-audit");
  }
}

TEST_F(Baseline, PrimalDualFollowsItsRecurrence) {
  const auto method = named("primal-dual");
  const auto first = objective.by_family(theta).losses[1].item<double>();
  double lambda = 0;
  for (int n = 0; n < 200; ++n) {
    const Tensor expected = weighted_gradient(at::tensor({1.0, 1 + lambda}));
    const auto loss = objective.by_family(theta).losses[1].item<double>();
    lambda = std::max(0.0, lambda + 0.01 * (loss / first - 0.1));
    ASSERT_LT(relative_error(step(*method), expected), 1e-9) << n;
  }
}

TEST_F(Baseline, RelobraloFollowsItsRecurrence) {
  const auto method = named("relobralo", {{"alpha", 0.9}, {"rho", 0.7}});
  const Tensor first = objective.by_family(theta).losses;
  Tensor previous = first;
  Tensor lambda = at::ones({2}, at::kDouble);
  for (int n = 0; n < 50; ++n) {
    const Tensor now = objective.by_family(theta).losses;
    const auto balance = [&](const Tensor& then) {
      const Tensor powers = (now / (0.1 * then + 1e-12)).exp();
      return 2 * powers / powers.sum();
    };
    const double r = random.child(n).uniform() < 0.7 ? 1 : 0;
    if (n > 0) lambda = 0.9 * (r * lambda + (1 - r) * balance(first)) + 0.1 * balance(previous);
    previous = now;
    const Tensor expected = weighted_gradient(lambda);
    ASSERT_LT(relative_error(step(*method), expected), 1e-9) << n;
  }
}

TEST_F(Baseline, SurgeryWeighsTheGradientsAndLeavesOutAZeroOne) {
  const Tensor g = objective.by_family(theta).gradients * weights.unsqueeze(1);
  const auto method = named("cagrad");
  EXPECT_LT(relative_error(step(*method), g.t().mv(cagrad(gram_of(g), 0.4))), 1e-10);
  objective.families[0].a.zero_();
  const Tensor alone = weighted_gradient(at::ones({2}));
  EXPECT_LT(relative_error(step(*method), alone * 1.4 / 1.16), 1e-7);
}

TEST_F(Baseline, ProjectionRemovesOnlyWhatRaisesTheEnergy) {
  const auto method = named("projection");
  int projected = 0;
  for (int n = 0; n < 40; ++n) {
    constraints.support = {.a = random.normal({6, 4}), .offset = 10 * random.normal({6})};
    const Tensor s = -rate * weighted_gradient(at::ones({2}));
    const Tensor c =
        constraints.support.a.t().mv(DenseSupport(constraints.support).residual(theta + s));
    const bool rises = c.dot(s).item<double>() > 0;
    EXPECT_LT(relative_error(-rate * step(*method), rises ? s - c.dot(s) * c / c.dot(c) : s),
              1e-10);
    projected += rises ? 1 : 0;
  }
  EXPECT_THAT(projected, AllOf(testing::Gt(0), testing::Lt(40)));
}

}  // namespace
}  // namespace residua
