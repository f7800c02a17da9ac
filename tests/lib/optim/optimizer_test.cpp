#include "optim/optimizer.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

std::unique_ptr<Optimizer> make(const std::string& name, const ParameterLayout& layout,
                                at::ScalarType type = at::kDouble) {
  Value settings;
  settings.set("train.optimizer", name);
  return read_optimizer(Settings(settings))({.layout = layout, .options = type});
}

ParameterLayout mixed_layout() {
  ParameterLayout layout;
  layout.add("wide", {3, 5});
  layout.add("bias", {5});
  layout.add("output", {5, 1});
  return layout;
}

TEST(Adam, FollowsItsScalarRecurrence) {
  ParameterLayout layout;
  layout.add("x", {1});
  const auto adam = make("adam", layout);
  RandomStream random(0);
  double m = 0;
  double v = 0;
  for (int k = 1; k <= 30; ++k) {
    const double g = random.normal();
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    const double s =
        -0.01 * m / (1 - std::pow(0.9, k)) / (std::sqrt(v / (1 - std::pow(0.999, k))) + 1e-8);
    EXPECT_NEAR(adam->propose(at::full({1}, g, at::kDouble), 0.01).step.item<double>(), s, 1e-15);
  }
}

TEST(Adam, DescribesTheSpreadOfItsDenominator) {
  ParameterLayout layout;
  layout.add("x", {101});
  const auto adam = make("adam", layout);
  adam->propose(at::arange(1, 102, at::kDouble).flip(0), 0.01);
  const State spread = adam->describe_metric();
  EXPECT_NEAR(spread.at("denominator_max_over_min").item<double>(), 101, 1e-5);
  EXPECT_NEAR(spread.at("denominator_p95_over_p05").item<double>(), 96.0 / 6, 1e-5);
}

TEST(Kron, DisownsItsMetricExactlyWhenTheClampBinds) {
  const ParameterLayout layout = mixed_layout();
  const Settings constants(Value::Table{{"clip", "elementwise"}});
  const auto kron = read_kron(constants)({.layout = layout, .options = at::kDouble});
  RandomStream random(3);
  int clamped = 0;
  for (int k = 0; k < 100; ++k) {
    const Proposal proposal = kron->propose(0.01 * random.normal({layout.size()}), 0.5);
    const bool binds = relative_error(-proposal.metric(proposal.direction), proposal.step) > 1e-12;
    EXPECT_EQ(proposal.valid.item<bool>(), !binds);
    EXPECT_LE(proposal.step.abs().max().item<double>(), 0.5);
    clamped += binds ? 1 : 0;
  }
  EXPECT_THAT(clamped, AllOf(testing::Gt(0), testing::Lt(100)));
}

class Optimizers : public testing::TestWithParam<std::string> {
 protected:
  ParameterLayout layout = mixed_layout();
  RandomStream random{2};
  Tensor gradient() { return random.normal({layout.size()}); }
};

TEST_P(Optimizers, MetricIsPositiveDefiniteAndExplainsTheStepEvenLater) {
  const auto optimizer = make(GetParam(), layout);
  optimizer->propose(gradient(), 0.01);
  std::vector<Proposal> proposals(6);
  for (Proposal& proposal : proposals) proposal = optimizer->propose(gradient(), 0.01);
  for (const Proposal& proposal : proposals) {
    std::vector<Tensor> columns = at::eye(layout.size(), at::kDouble).unbind();
    for (Tensor& column : columns) column = proposal.metric(column);
    const Tensor b = at::stack(columns, 1);
    EXPECT_TRUE(proposal.valid.item<bool>());
    EXPECT_LT(relative_error(b, b.t()), 1e-12);
    EXPECT_GT(at::linalg_eigvalsh(b).min().item<double>(), 0);
    EXPECT_LT(relative_error(-b.mv(proposal.direction), proposal.step), 1e-8);
  }
}

TEST_P(Optimizers, HaveNoMetricAtRateZeroAndDisownOneThatIsNotFinite) {
  const auto optimizer = make(GetParam(), layout);
  optimizer->propose(gradient() / 0, 0.01);
  EXPECT_FALSE(optimizer->propose(gradient(), 0).metric);
  EXPECT_FALSE(optimizer->propose(gradient() / 0, 0.01).valid.item<bool>());
}

TEST_P(Optimizers, ZeroAndRankOneGradientsGiveFiniteSteps) {
  const auto optimizer = make(GetParam(), layout, at::kFloat);
  for (int k = 0; k < 1000; ++k) {
    const Tensor g = at::full({layout.size()}, k < 700 ? 0.0F : 1.0F);
    ASSERT_TRUE(optimizer->propose(g, 0.01).step.isfinite().all().item<bool>()) << k;
  }
}

TEST_P(Optimizers, CarryOnBitForBitFromTheirState) {
  const auto original = make(GetParam(), layout, at::kFloat);
  // After 501 steps Kron is between two refits.
  for (int k = 0; k < 501; ++k) original->propose(gradient().to(at::kFloat), 0.01);
  const auto restored = make(GetParam(), layout, at::kFloat);
  restored->restore(original->state());
  for (int k = 0; k < 4; ++k) {
    const Tensor g = gradient().to(at::kFloat);
    EXPECT_TRUE(restored->propose(g, 0.01).step.equal(original->propose(g, 0.01).step));
  }
  EXPECT_EQ(restored->state(), original->state());
}

INSTANTIATE_TEST_SUITE_P(All, Optimizers, testing::Values("sgd", "adam", "soap", "kron"));

TEST(Sgd, AClipShortensOnlyLongGradientsAndStaysInItsMetric) {
  const auto sgd = read_sgd(Settings(Value::Table{{"clip", 2}}))({});
  const Tensor gradient = at::tensor({3.0, 4.0}, at::kDouble);
  const Proposal cut = sgd->propose(gradient, 0.1);
  EXPECT_LT(relative_error(cut.step, -0.04 * gradient), 1e-15);
  EXPECT_LT(relative_error(cut.metric(cut.direction), -cut.step), 1e-15);
  EXPECT_LT(relative_error(sgd->propose(gradient / 5, 0.1).step, -0.02 * gradient), 1e-15);
  EXPECT_TRUE(sgd->propose(0 * gradient, 0.1).step.equal(0 * gradient));
}

}  // namespace
}  // namespace residua
