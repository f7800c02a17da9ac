#include "pinn/gauss_newton/trainer.hpp"

#include "equation/probe.hpp"
#include "io/toml.hpp"
#include "pinn/gauss_newton/first_guess.hpp"
#include "pinn/gauss_newton/instability.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/teams.hpp"
#include "tests/support/testing.hpp"

namespace residua::gauss_newton_test {
namespace {

const std::string heat = R"toml(
  fields = ["u"]
  domain = { t = [0, 1], x = [0, 2] }
  equations.pde = "u_t - 0.1*u_xx"
  initial.u = "300 + 5*sin(pi*x)"
  boundary = [{ sides = ["x_min", "x_max"], residual = "u - 300" }]
)toml";

struct Posed {
  Settings root;
  Problem problem = read_problem(root);
  GaussNewtonRecipe recipe = read_gauss_newton_recipe(problem, root);

  explicit Posed(const std::string& text) : root(parse_toml(text, "test.toml")) {}
};

Tensor fields_of(const TrainedWindow& window, const Problem& problem) {
  return window.values(field_expressions(problem), problem, probe_points(problem.axes));
}

Tensor trained_fields(const Posed& posed, at::Device device) {
  GaussNewtonTrainer trainer(posed.problem, posed.recipe, device);
  while (!trainer.is_finished()) trainer.step();
  const Problem& problem = posed.problem;
  return piecewise_values(trainer.leader().windows(), field_expressions(problem), problem,
                          probe_points(problem.axes)) -
         300;
}

TEST(WindowNetwork, EveryChangeKeepsTheFunction) {
  for (const char* model : {"", "model = { kind = 'piratenet', width = 6, depth = 1 }",
                            "model = { kind = 'piratenet', width = 6, fourier_features = 0 }"}) {
    const Posed posed(heat + model);
    const NetworkFamily networks(posed.problem, posed.recipe.model, 3);
    RandomStream random(1);
    TrainedWindow window = networks.fresh(posed.problem, {{{0, 2}}, {{0, -1}}}, 5, 1, random);
    window.theta += 0.2 * random.normal(window.theta.sizes());
    const Tensor before = fields_of(window, posed.problem);
    for (const TrainedWindow& changed :
         {networks.widened(window, 9, random), over_interval(window, 0.7, 4),
          with_scales(window, {{{0, 0.01}}, {{0, 7}}}),
          restored_windows(posed.problem, posed.recipe.model, describe_windows({window}))
              .front()}) {
      EXPECT_LT(relative_error(fields_of(changed, posed.problem), before), 1e-12) << model;
    }
  }
}

TEST(PointDensity, FindsAThinLayerAndStillIntegratesRightly) {
  PointDensity density({{.min = 0, .max = 2}, {.min = -1, .max = 1}}, {});
  const auto layer = [](const Tensor& points) { return (-1e3 * points.select(1, 0)).exp(); };
  for (int step = 0; step < 80; ++step) {
    const auto [points, volumes] = density.draw(500, RandomStream(step));
    density.adapt(read_back(points), read_back(layer(points) * volumes));
  }
  const auto [points, volumes] = density.draw(4000, RandomStream(99));
  EXPECT_GT((points.select(1, 0) < 3e-3).to(at::kDouble).mean().item<double>(), 0.4);
  EXPECT_NEAR(volumes.mean().item<double>(), 1, 0.03);
  EXPECT_NEAR((layer(points) * volumes).mean().item<double>(), 1e-3 / 2, 2e-5);
}

TEST(FirstGuess, ReadsOffsetsSizesAndFrequenciesOffTheProblem) {
  const Posed posed(heat);
  const OutputScales scales = first_scales(posed.problem);
  EXPECT_NEAR(scales.offsets.at(0), 300, 0.1);
  EXPECT_NEAR(scales.sizes.at(0), 2.5, 0.1);  // Half the stated values are 300 + 5 sin.
  EXPECT_NEAR(data_wavenumbers(posed.problem)[1], M_PI, 0.3);
}

TEST(FirstGuess, NamesTheEquationThatIsNowhereFinite) {
  const Posed posed(heat + "equations.root = 'log(-1 - u^2)'");
  EXPECT_THAT(input_error([&] { first_scales(posed.problem); }),
              AllOf(HasSubstr("`root`"), HasSubstr("not finite")));
}

TEST(PatternGrowth, IsThatOfTheFastestWave) {
  const auto rate = [](const std::string& pde) {
    const Posed posed(
        "fields = ['u']\ndomain = { t = [0, 1], x = [0, 9], periodic = ['x'] }\n"
        "initial.u = 'sin(x)'\nequations.pde = '" +
        pde + "'");
    const TrainedWindow window =
        NetworkFamily(posed.problem, {}, 2)
            .fresh(posed.problem, first_scales(posed.problem), 4, 1, RandomStream(1));
    return pattern_growth_rate(posed.problem, window);
  };
  EXPECT_NEAR(rate("u_t + 0.7*u + 2*u_xx + u_xxxx"), 0.3, 1e-12);  // Swift-Hohenberg, r = 0.3.
  EXPECT_EQ(rate("u_t - u_xx + u_xxxx"), 0);
}

TEST(GaussNewtonTrainer, CarriesOnFromAnyStepToTheSameBits) {
  // With a race of two depths, and with windows.
  for (const char* settings : {"train.tolerance = 1e-5", "train = { steps = 60, windows = 2 }"}) {
    const Posed posed(heat + settings);
    GaussNewtonTrainer whole(posed.problem, posed.recipe, at::kCPU);
    while (!whole.is_finished()) whole.step();

    auto broken = std::make_unique<GaussNewtonTrainer>(posed.problem, posed.recipe, at::kCPU);
    while (!broken->is_finished()) {
      for (int step = 0; step < 3 && !broken->is_finished(); ++step) broken->step();
      const State state = broken->state();
      broken = std::make_unique<GaussNewtonTrainer>(posed.problem, posed.recipe, at::kCPU);
      broken->restore(state);
    }
    EXPECT_TRUE(broken->state() == whole.state()) << settings;
  }
}

/// With an interface, a good conductor, a narrow source and a switch.
const std::string composite = R"toml(
  fields = ["u"]
  domain = { t = [0, 1], x = [0, 2] }
  define.source = "where(t < 0.4, 0, 1e3)*exp(-((x - 0.3)/1e-3)^2)"
  equations.pde = "u_t - diff(where(x < 1 + t/9, 0.1, 50)*u_x, x) - source"
  initial.u = "300"
  boundary = [{ sides = ["x_min", "x_max"], residual = "u - 300" }]
  train.steps = 6
)toml";

TEST(WindowNetwork, ExtraInputsHaveTheDerivativesOfTheirValues) {
  const Posed posed(composite);
  const TrainedWindow window = NetworkFamily::candidates(posed.problem, {})[0].fresh(
      posed.problem, {{{0, 2}}, {{0, -1}}}, 7, 1, RandomStream(1));
  ASSERT_GT(window.structure->inputs.count, 0);
  const Tensor points = probe_points({{.min = 0, .max = 1}, {.min = 0.295, .max = 0.305}});
  const auto at = [&](const Expression& expression, double shift) {
    return window.values({expression}, posed.problem, points + at::tensor({0.0, shift}));
  };
  const Expression u = Expression::of(Derivative{});
  for (const Expression& f : {u, u.along(0), u.along(1) + 9 * u.along(0), u.along({0, 3})}) {
    EXPECT_LT(relative_error(at(f.along(1), 0), (at(f, 1e-8) - at(f, -1e-8)) / 2e-8), 1e-5);
  }
  const Tensor collapsed = at(u.along(0) - 1e-6 * u.along({0, 2}), 0);
  EXPECT_LT(relative_error(collapsed, at(u.along(0), 0) - 1e-6 * at(u.along({0, 2}), 0)), 1e-12);
}

TEST(GaussNewtonTrainer, RegionsAndLayersSurviveACheckpointAStoredRunAndADevice) {
  const Posed posed(composite);
  auto trainer = std::make_unique<GaussNewtonTrainer>(posed.problem, posed.recipe, at::kCPU);
  while (!trainer->is_finished()) {
    trainer->step();
    const State state = trainer->state();
    trainer = std::make_unique<GaussNewtonTrainer>(posed.problem, posed.recipe, at::kCPU);
    trainer->restore(state);
  }
  const Tensor whole = trained_fields(posed, at::kCPU);
  const std::vector<TrainedWindow> stored =
      restored_windows(posed.problem, {}, describe_windows(trainer->leader().windows()));
  EXPECT_TRUE(whole.equal(piecewise_values(stored, field_expressions(posed.problem), posed.problem,
                                           probe_points(posed.problem.axes)) -
                          300));
  const SimulatedDevice simulated;
  EXPECT_LT(relative_error(trained_fields(posed, simulated.device()), whole), 1e-6);
}

TEST(GaussNewtonTrainer, TakesExactlyItsStepsAndCoversAllTimeHoweverFewTheyAre) {
  for (const int steps : {3, 4, 7, 20}) {
    const Posed posed(heat + std::format("train = {{ steps = {}, windows = 3 }}", steps));
    GaussNewtonTrainer trainer(posed.problem, posed.recipe, at::kCPU);
    while (!trainer.is_finished()) trainer.step();
    EXPECT_EQ(trainer.steps_done(), steps);
    EXPECT_EQ(trainer.leader().windows().back().end, 1) << steps;
  }
}

TEST(GaussNewtonTrainer, StaysOnItsDeviceAndWaitsForItAtMostTwiceAStep) {
  const Posed posed(heat + "model = { width = 5, depth = 2 }\ntrain = { steps = 8, windows = 2 }");
  const SimulatedDevice simulated;
  GaussNewtonTrainer trainer(posed.problem, posed.recipe, simulated.device());
  while (!trainer.is_finished()) {
    trainer.step();
    const std::vector<std::string> waits = simulated.take_waits();
    EXPECT_LE(waits.size(), 2U) << testing::PrintToString(waits);
  }
  EXPECT_LT(
      relative_error(trained_fields(posed, simulated.device()), trained_fields(posed, at::kCPU)),
      1e-6);
}

TEST_F(OnGpu, GaussNewtonMatchesTheCpu) {
  const Posed posed(heat + "train.steps = 8");
  EXPECT_LT(relative_error(trained_fields(posed, gpu), trained_fields(posed, at::kCPU)), 1e-6);
}

TEST(GaussNewtonTrainer, TeamsChangeNothingButRoundingAndAgreeBitForBit) {
  const Posed posed(heat + "train.steps = 8");
  const std::vector<Tensor> shared = in_a_team(3, [&] { return trained_fields(posed, at::kCPU); });
  EXPECT_LT(relative_error(shared.front(), trained_fields(posed, at::kCPU)), 1e-6);
  for (const Tensor& other : shared) EXPECT_TRUE(other.equal(shared.front()));
}

TEST(GaussNewtonTrainer, ThreadsChangeNothingButRoundingAndRepeatBitForBit) {
  const Posed posed(heat + "train.steps = 8");
  const Tensor alone = trained_fields(posed, at::kCPU);
  const Threads threads(2);
  const Tensor shared = trained_fields(posed, at::kCPU);
  EXPECT_LT(relative_error(shared, alone), 1e-6);
  EXPECT_TRUE(shared.equal(trained_fields(posed, at::kCPU)));
}

}  // namespace
}  // namespace residua::gauss_newton_test
