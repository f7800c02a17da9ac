#include "methods/autograd.hpp"

#include <ATen/core/grad_mode.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>

#include "methods/oracle_optimizer.hpp"
#include "methods/polish.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr int64_t width = 5;

/// u(x) = sum_j a_j tanh(w_j x + c_j), which should satisfy u' = cos x and u(0) = 0.
struct Model {
  Tensor w;
  Tensor c;
  Tensor a;
  Tensor unused;

  Model() {
    RandomStream random(3);
    w = random.normal({1, width}).requires_grad_();
    c = random.normal({width}).requires_grad_();
    a = random.normal({width, 1}).requires_grad_();
    unused = random.normal({2, 2, 2}).requires_grad_();
  }

  std::vector<Tensor> tensors() const { return {w, c, a, unused}; }
  Tensor u(const Tensor& x) const { return (x.mm(w) + c).tanh().mm(a); }

  DrawResiduals constraints() const {
    return [this](int64_t rows, RandomStream random) -> Residuals {
      return [this, x = random.uniform({rows - 1, 1}).requires_grad_()] {
        const Tensor u_x = torch::autograd::grad({u(x).sum()}, {x}, {}, true, true)[0];
        return std::vector{u_x - x.cos(), u(at::zeros({1, 1}, at::kDouble))};
      };
    };
  }

  void backward(int64_t step) const {
    const std::vector<Tensor> r = constraints()(8, RandomStream(7).child(step))();
    (r[0].square().mean() + r[1].square().mean()).backward();
  }
};

/// The same residuals and their Jacobian, differentiated by hand.
struct ByHand final : Support, Linearisation {
  Tensor x;
  Tensor b;
  Tensor jacobian;

  ByHand(Tensor points, const Tensor& theta) : x(std::move(points)) {
    const Tensor w = theta.narrow(0, 0, width);
    const Tensor c = theta.narrow(0, width, width);
    const Tensor a = theta.narrow(0, 2 * width, width);
    const Tensor t = (x * w + c).tanh();
    const Tensor slope = 1 - t * t;
    const Tensor bend = -2 * t * slope;
    const double scale = std::sqrt(2.0 / x.size(0));
    b = at::cat(
        {scale * (slope.mv(a * w) - x.flatten().cos()), std::sqrt(2.0) * c.tanh().dot(a).view(1)});
    const Tensor inside = at::cat({a * slope + a * w * bend * x, a * w * bend, w * slope}, 1);
    const Tensor start = at::cat({0 * w, a * (1 - c.tanh().square()), c.tanh()}).unsqueeze(0);
    jacobian = at::pad(at::cat({scale * inside, std::sqrt(2.0) * start}), {0, 8});
  }

  Tensor residual() const override { return b; }
  Tensor apply(const Tensor& v) const override { return jacobian.mv(v); }
  Tensor apply_transposed(const Tensor& q) const override { return jacobian.t().mv(q); }
  Tensor residual(const Tensor& theta) const override { return ByHand(x, theta).b; }
  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return std::make_unique<ByHand>(x, theta);
  }
};

struct ConstraintsByHand final : Constraints {
  std::unique_ptr<Support> draw(int64_t rows, const RandomStream& random) const override {
    return std::make_unique<ByHand>(RandomStream(random).uniform({rows - 1, 1}),
                                    at::zeros({3 * width}, at::kDouble));
  }
};

constexpr OracleConstants small{.rows = 9, .audit_rows = 12, .cg_steps = 3};

TEST(Autograd, ProductsAreThoseOfTheDenseJacobianAndLeaveTheModelAlone) {
  const Model model;
  const ModelParameters parameters(model.tensors());
  const Tensor before = parameters.values();
  RandomStream random(1);
  const Tensor theta = random.normal(before.sizes());
  const Tensor v = random.normal(before.sizes());
  const Tensor q = random.normal({9});
  const auto dense = ConstraintsByHand().draw(9, random.child("rows"));
  const auto expected = dense->linearise(theta);

  const at::NoGradGuard as_in_an_optimizer;
  const auto support =
      AutogradConstraints(parameters, model.constraints()).draw(9, random.child("rows"));
  const auto rows = support->linearise(theta);
  for (int visit = 0; visit < 2; ++visit) {
    EXPECT_LT(relative_error(rows->residual(), expected->residual()), 1e-13);
    EXPECT_LT(relative_error(rows->apply(v), expected->apply(v)), 1e-13);
    EXPECT_LT(relative_error(rows->apply_transposed(q), expected->apply_transposed(q)), 1e-13);
    EXPECT_LT(relative_error(support->residual(v), dense->residual(v)), 1e-13);
  }
  EXPECT_TRUE(parameters.values().equal(before));
  EXPECT_FALSE(model.w.grad().defined());
}

TEST(Autograd, EachOptimizerTakesTheStepsOfOracleOnDenseMatrices) {
  for (const auto read : {read_sgd, read_adam, read_soap, read_kron}) {
    const Model model;
    const ModelParameters parameters(model.tensors());
    OracleOptimizer wrapped(model.tensors(), model.constraints(),
                            {.optimizer = read(Settings()), .oracle = small, .seed = 5});
    const RandomStream random(5);
    const auto optimizer =
        read(Settings())({parameters.layout(), parameters.options(), random.child("optimizer")});
    Oracle oracle(small, at::kCPU);
    int commits = 0;
    for (int64_t step = 0; step < 40; ++step) {
      wrapped.zero_grad();
      model.backward(step);
      const Proposal proposal = optimizer->propose(
          parameters.flatten({model.w.grad(), model.c.grad(), model.a.grad(), Tensor()}), 0.1);
      const OracleOutcome expected =
          oracle.correct(parameters.values() + proposal.step, proposal, ConstraintsByHand(),
                         random.child("method").child(step));
      ASSERT_EQ(wrapped.step(0.1), expected.ended_at);
      ASSERT_LT(relative_error(parameters.values(), expected.parameters), 1e-9);
      commits += expected.ended_at == Line::commit ? 1 : 0;
    }
    EXPECT_GT(commits, 0);
  }
}

TEST(Autograd, ThePolishWorksOnTheSameConstraints) {
  const Model model;
  const ModelParameters parameters(model.tensors());
  const AutogradConstraints constraints(parameters, model.constraints());
  const Tensor theta = parameters.values();
  const auto polished = [&](const Constraints& given) {
    return Polish({.rows = 9, .search_rows = 12}, at::kCPU).step(theta, given, RandomStream(2));
  };
  const Tensor expected = polished(ConstraintsByHand());
  EXPECT_FALSE(expected.equal(theta));
  EXPECT_LT(relative_error(polished(constraints), expected), 1e-10);
}

TEST(Autograd, ARestoredOptimizerCarriesOnBitForBit) {
  const auto trained = [](bool is_interrupted) {
    const Model model;
    const auto fresh = [&] {
      return OracleOptimizer(model.tensors(), model.constraints(), {.oracle = small});
    };
    OracleOptimizer optimizer = fresh();
    for (int64_t step = 0; step < 30; ++step) {
      if (is_interrupted && step == 15) {
        const State state = optimizer.state();
        optimizer = fresh();
        optimizer.restore(state);
      }
      optimizer.zero_grad();
      model.backward(step);
      optimizer.step(0.1);
    }
    return ModelParameters(model.tensors()).values();
  };
  EXPECT_TRUE(trained(true).equal(trained(false)));
}

TEST(Autograd, FrozenAndTiedTensorsAreLeftOut) {
  const Model model;
  EXPECT_EQ(ModelParameters({model.w, model.c.detach(), model.w}).layout().size(), width);
}

TEST(Autograd, MistakesAreNamedAndTheModelSurvivesThem) {
  using testing::ThrowsMessage;
  const Model model;
  const ModelParameters parameters(model.tensors());
  const Tensor before = parameters.values();
  const auto linearised = [&](const Residuals& residuals) {
    return [&parameters, &before, residuals] {
      AutogradConstraints(parameters, [&](int64_t, RandomStream) { return residuals; })
          .draw(4, RandomStream(0))
          ->linearise(before + 1);
    };
  };
  EXPECT_THAT(linearised([&] { return std::vector{model.c.detach()}; }),
              ThrowsMessage<std::invalid_argument>(HasSubstr("do not depend on the parameters")));
  EXPECT_THAT(linearised([] { return std::vector<Tensor>(); }),
              ThrowsMessage<std::invalid_argument>(HasSubstr("no residual")));
  EXPECT_TRUE(parameters.values().equal(before));

  EXPECT_THAT([&] { OracleOptimizer(model.tensors(), model.constraints()).step(0.1); },
              ThrowsMessage<std::logic_error>(HasSubstr("backward()")));
  EXPECT_THROW(ModelParameters({model.w, at::ones({2}).requires_grad_()}), std::invalid_argument);
  EXPECT_THROW(ModelParameters({model.w.detach()}), std::invalid_argument);
}

}  // namespace
}  // namespace residua
