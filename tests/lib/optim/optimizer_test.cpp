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

// The matrix is square, so that L and R have full rank and their eigenvectors are determined.
TEST(Soap, FollowsThePublishedRuleAcrossRefreshes) {
  ParameterLayout layout;
  layout.add("w", {4, 4});
  const auto soap = make("soap", layout);
  RandomStream random(1);
  Tensor g = random.normal({4, 4});
  EXPECT_EQ(soap->propose(g.view(-1), 0.01).step.abs().max().item<double>(), 0);

  const auto [first_left, singular_values, first_right] = at::svd(g);
  Tensor el = first_left;
  Tensor er = first_right;
  Tensor l = 0.001 * g.mm(g.t());
  Tensor r = 0.001 * g.t().mm(g);
  Tensor m = at::zeros_like(g);
  Tensor v = at::zeros_like(g);
  for (int k = 1; k <= 21; ++k) {
    g = random.normal({4, 4});
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * el.t().mm(g).mm(er).square();
    const double h = 0.01 * std::sqrt(1 - std::pow(0.999, k)) / (1 - std::pow(0.9, k));
    const Tensor s = -h * el.mm(el.t().mm(m).mm(er) / (v.sqrt() + 1e-8)).mm(er.t());
    EXPECT_LT(relative_error(soap->propose(g.view(-1), 0.01).step, s.view(-1)), 1e-9) << k;
    l = 0.999 * l + 0.001 * g.mm(g.t());
    r = 0.999 * r + 0.001 * g.t().mm(g);
    if (k % 2 != 0) continue;
    const Tensor rows = (-el.t().mm(l).mm(el).diag()).argsort();
    const Tensor columns = (-er.t().mm(r).mm(er).diag()).argsort();
    v = v.index_select(0, rows).index_select(1, columns);
    el = std::get<0>(at::linalg_qr(l.mm(el.index_select(1, rows))));
    er = std::get<0>(at::linalg_qr(r.mm(er.index_select(1, columns))));
  }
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
  for (int k = 0; k < 10; ++k) {
    const Tensor g = at::full({layout.size()}, k < 5 ? 0.0F : 1.0F);
    EXPECT_TRUE(optimizer->propose(g, 0.01).step.isfinite().all().item<bool>());
  }
}

TEST_P(Optimizers, CarryOnBitForBitFromTheirState) {
  const auto original = make(GetParam(), layout, at::kFloat);
  for (int k = 0; k < 4; ++k) original->propose(gradient().to(at::kFloat), 0.01);
  const auto restored = make(GetParam(), layout, at::kFloat);
  restored->restore(original->state());
  for (int k = 0; k < 4; ++k) {
    const Tensor g = gradient().to(at::kFloat);
    EXPECT_TRUE(restored->propose(g, 0.01).step.equal(original->propose(g, 0.01).step));
  }
  EXPECT_EQ(restored->state(), original->state());
}

INSTANTIATE_TEST_SUITE_P(All, Optimizers, testing::Values("adam", "soap"));

}  // namespace
}  // namespace residua
