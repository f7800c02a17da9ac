// Transforms, sizes, observations and learned parameters, all in one problem.

#include "equation/sizes.hpp"
#include "equation/trained_form.hpp"
#include "io/toml.hpp"
#include "pinn/sampling.hpp"
#include "pinn/trainer.hpp"
#include "tests/lib/nets/autograd_network.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Columns t, x, u and k, of which k is observed once.
ObservedColumns observations(const Settings& /*entry*/, const Problem& /*problem*/,
                             const IsObservable& /*is_observable*/) {
  const Tensor rows =
      at::tensor({0.1, 0.5, 1.0, double{NAN}, 0.7, 1.5, 2.0, 4.0, 1.6, 2.5, 3.0, double{NAN}});
  return {.names = {"u", "k"}, .rows = rows.view({3, 4})};
}

struct InverseProblem {
  Settings root;
  Problem problem = read_problem(root, observations);
  Recipe recipe = read_recipe(problem, root);

  explicit InverseProblem(const std::vector<std::string>& assignments)
      : root(settings(assignments)) {
    read_sizes(problem, root, /*estimates=*/false);
    root.refuse_unread();
  }

  static Value settings(const std::vector<std::string>& assignments) {
    Value value = parse_toml(R"toml(
      fields = ["u", "k"]
      domain = { t = [0, 2], x = [0, 3] }
      equations = { pde = "u_t + a*u*u_x - diff(k*u_x, x)/Re" }
      initial = { u = "b*x" }
      transform = { u = "b*t + x*net", k = "exp(net)" }
      data = [{ file = "unread.csv" }]
      weights = { data = 2, data_k = 5 }
      sizes = { outputs = { u = 3 }, residuals = { pde = 7, data_u = 0.5 } }
      model = { width = 8, depth = 2 }
      train = { steps = 20, fork = 4, batch = 16, condition_nodes = 2, precision = "float64" }
      reference = { grid = [5, 7] }
      oracle = { rows = 24 }
      polish = { rows = 24 }
      [parameters]
      Re = "1/nu"
      nu = { guess = 0.3, min = 0.1 }
      a = { guess = -2 }
      b = { guess = 1, min = 0, max = 4 }
    )toml",
                             "inverse.toml");
    for (const std::string& assignment : assignments) value.merge(parse_assignment(assignment));
    return value;
  }

  /// Family f's residuals over its size, by hand and autograd. Shape: [n].
  Tensor residual(int64_t f, const Tensor& theta, const Tensor& points) const {
    const Tensor a = -2 + 2 * (5 * theta[-3]).sinh();
    const Tensor b = 4 / (1 + 3 * (-5 * theta[-2]).exp());
    const Tensor nu = 0.1 + 0.2 * (5 * theta[-1]).exp();
    const AutogradNetwork net(recipe.network, theta, points);
    const Tensor x = points.select(1, 1);
    const Tensor u = b * points.select(1, 0) + 3 * x * net(0);
    const Tensor k = net(1).exp();
    if (f == 1) return u - b * x;
    if (f == 2) return (u - at::tensor({1.0, 2.0, 3.0})) / 0.5;
    if (f == 3) return k - 4;
    const Tensor u_t = b + 3 * x * net(0, {1, 0});
    const Tensor u_x = 3 * (net(0) + x * net(0, {0, 1}));
    const Tensor u_xx = 3 * (2 * net(0, {0, 1}) + x * net(0, {0, 2}));
    return (u_t + a * u * u_x - nu * k * (net(1, {0, 1}) * u_x + u_xx)) / 7;
  }
};

class InverseOnBothNetworks : public testing::TestWithParam<std::string> {
 protected:
  InverseProblem inverse{{"model.kind=" + GetParam()}};
  Problem trained = as_trained(inverse.problem);
  const Network& network = inverse.recipe.network;
  RandomStream random{3};
  Tensor theta = generic_parameters(network, random.child("theta"));
  Tensor tracked = theta.clone().requires_grad_();
  Tensor weights = at::tensor({1.0, 3.0, 2.0, 5.0});
};

TEST_P(InverseOnBothNetworks, TheObjectiveAndItsGradientMatchAutograd) {
  PinnObjective objective(trained, network, inverse.recipe.batch, theta.options());
  objective.draw(random);
  std::vector<Tensor> each(4);
  for (int64_t f = 0; f < 4; ++f) {
    each[f] = inverse.residual(f, tracked, objective.points(f)).square().mean();
  }
  const Tensor losses = at::stack(each);
  const Tensor gradient = gradient_of(weights * losses, tracked);
  const Evaluation found = objective.evaluate(theta, weights, {});
  EXPECT_LT(relative_error(found.losses / losses, at::ones({4})), 1e-10);
  EXPECT_LT(relative_error(found.gradient, gradient), 1e-10);
  EXPECT_LT(relative_error(found.gradient.slice(0, -3) / gradient.slice(0, -3), at::ones({3})),
            1e-9);
}

TEST_P(InverseOnBothNetworks, TheJacobianAndItsGramMatrixMatchAutograd) {
  // Of 36 rows, each data family may have three.
  const std::vector<int64_t> counts{27, 3, 3, 1};
  std::vector<Tensor> parts;
  for (int64_t f = 0; f < 4; ++f) {
    const Family& family = trained.families[f];
    const Tensor points = f < 2
                              ? draw_points(trained.axes, family.sides, counts[f], random.child(f))
                              : family.observed_at;
    parts.push_back((2 * weights[f] / counts[f]).sqrt() * inverse.residual(f, tracked, points));
  }
  const Tensor c = jacobian_of(at::cat(parts), tracked);

  const PinnConstraints constraints(trained, network, weights, theta.options());
  const auto support = constraints.draw(36, random);
  const auto rows = support->linearise(theta);
  const Tensor v = random.normal(theta.sizes());
  const Tensor q = random.normal({34});
  EXPECT_LT(relative_error(support->residual(theta), at::cat(parts)), 1e-10);
  EXPECT_LT(relative_error(rows->apply(v), c.mv(v)), 1e-10);
  EXPECT_LT(relative_error(rows->apply_transposed(q), c.t().mv(q)), 1e-10);
  EXPECT_LT(relative_error(rows->gram().tril(), c.mm(c.t()).tril()), 1e-10);
}

INSTANTIATE_TEST_SUITE_P(Pinn, InverseOnBothNetworks, testing::Values("mlp", "piratenet"));

TEST(Inverse, DataTakeTheirOwnWeightOrTheirFiles) {
  const InverseProblem inverse({});
  const std::vector<Family>& families = inverse.problem.families;
  ASSERT_THAT(names_of(families), ElementsAre("pde", "initial_u", "data_u", "data_k"));
  EXPECT_EQ(families[2].weight, 2);
  EXPECT_EQ(families[3].weight, 5);
}

TEST(Inverse, EveryOptimizerAndMethodMovesTheUnknownsAndResumesBitForBit) {
  for (const char* optimizer : {"sgd", "adam", "soap", "kron"}) {
    for (const char* method : {"oracle", "polish", "augmented-lagrangian"}) {
      SCOPED_TRACE(std::format("{}, {}", optimizer, method));
      const InverseProblem inverse({std::format("train.optimizer={}", optimizer),
                                    std::format("train.method={}", method), "train.lr=1e-4"});
      Trainer whole(inverse.problem, inverse.recipe, at::kCPU);
      Trainer resumed(inverse.problem, inverse.recipe, at::kCPU);
      for (int step = 0; step < 6; ++step) whole.step();
      resumed.restore(whole.state());
      const Tensor before = whole.parameters().slice(0, -3).clone();
      for (Trainer* trainer : {&whole, &resumed}) {
        for (int step = 0; step < 4; ++step) trainer->step();
      }
      EXPECT_TRUE(whole.state() == resumed.state());
      EXPECT_EQ(whole.finite_steps().item<int64_t>(), 10);
      EXPECT_TRUE((whole.parameters().slice(0, -3) != before).all().item<bool>());
    }
  }
}

TEST(Inverse, NativeAndPolishStepsStayOnTheirDeviceAndNeverWaitForIt) {
  const SimulatedDevice simulated;
  const InverseProblem inverse(
      {"train.optimizer=adam", "train.method=polish", "train.condition_batch=2"});
  Trainer trainer(inverse.problem, inverse.recipe, simulated.device());
  trainer.step();
  simulated.take_waits();
  for (int step = 1; step < 6; ++step) trainer.step();
  EXPECT_THAT(simulated.take_waits(), testing::IsEmpty());
  EXPECT_EQ(trainer.finite_steps().item<int64_t>(), 6);
}

TEST(Inverse, WindowsShareOutTheObservationsAndHandOnTheUnknowns) {
  const InverseProblem inverse({"train.windows=2", "train.optimizer=adam"});
  const Problem second = inverse.recipe.schedule.windows.restricted(inverse.problem, 1);
  EXPECT_THAT(read_back(second.families[2].observed), ElementsAre(3));
  EXPECT_TRUE(second.families[3].residual.is_constant());

  Trainer trainer(inverse.problem, inverse.recipe, at::kCPU);
  for (int step = 0; step < 11; ++step) trainer.step();
  const Tensor handed = trainer.finished().at(0).parameters.slice(0, -3);
  // Adam's first step is no longer than the rate.
  EXPECT_LE((trainer.parameters().slice(0, -3) - handed).abs().max().item<double>(), 3e-3);
  EXPECT_GT(handed.abs().max().item<double>(), 7e-3);
  EXPECT_THAT(input_error([] { InverseProblem({"train.windows=4"}); }),
              HasSubstr("window 3 has no observation"));
}

}  // namespace
}  // namespace residua
