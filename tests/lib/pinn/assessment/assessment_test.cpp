#include "pinn/assessment/assessment.hpp"

#include "equation/free_constants.hpp"
#include "equation/probe.hpp"
#include "equation/solvability.hpp"
#include "io/toml.hpp"
#include "pinn/gauss_newton/trainer.hpp"
#include "pinn/recipe.hpp"
#include "tests/support/testing.hpp"

namespace residua::assessment_test {
namespace {

Problem problem_of(const std::string& text) {
  return read_problem(Settings(parse_toml(text, "test.toml")));
}

const std::string square = "domain = { x = [0, 1], y = [0, 2] }\n";

std::string poisson(const std::string& equation, const std::string& on_the_right) {
  return square + std::format(R"(fields = ["u"]
    equations.pde = "{}"
    boundary = [{{ name = "a", sides = ["x_min"], residual = "u_x" }},
                {{ name = "b", sides = ["x_max"], residual = "{}" }},
                {{ name = "c", sides = ["y_min", "y_max"], residual = "u_y" }}])",
                              equation, on_the_right);
}

TEST(JacobianColumns, AreThoseOfTheProducts) {
  const Settings root(parse_toml(poisson("u_xx + u_yy - k*u^2", "u") + R"(
    parameters.k = { guess = 2 }
    model = { kind = "piratenet", width = 4, depth = 1 })",
                                 "test.toml"));
  const Problem problem = read_problem(root);
  const Network network = read_model(problem, root);
  RandomStream random(3);
  const Tensor theta = random.normal({network.layout().size()}) / 2;
  const Readout readout({as_trained(problem).families[0].residual}, problem.parameters);
  const Rows rows{.readout = &readout,
                  .points = probe_points(problem.axes).narrow(0, 0, 20),
                  .root_weight = random.uniform({20})};
  const auto linearised = support_of(network, {rows})->linearise(theta);
  for (const int stride : {1, 3}) {
    const Tensor chosen = at::arange(0, theta.size(0), stride);
    EXPECT_LT(
        relative_error(linearised->columns(chosen), linearised->Linearisation::columns(chosen)),
        1e-13);
  }
}

TEST(Assessment, CarriesAnErrorFromWindowToWindow) {
  // The networks solve this from u(0) = 1. Judged from 1.01, they are 1% off at all times, though
  // only the first window has a residual to show it.
  const std::string growth = R"(fields = ["u"]
    domain.t = [0, 4]
    equations.rate = "u_t - u"
    train = { steps = 200, windows = 4 }
    initial.u = )";
  const Settings root(parse_toml(growth + "1", "test.toml"));
  const Problem trained = read_problem(root);
  const GaussNewtonRecipe recipe = read_gauss_newton_recipe(trained, root);
  GaussNewtonTrainer trainer(trained, recipe, at::kCPU);
  while (!trainer.is_finished()) trainer.step();
  EXPECT_LT(trainer.assessment().error(), 1e-3);

  const Problem judged = problem_of(growth + "1.01");
  const Solution solution{.problem = judged,
                          .recipe = recipe,
                          .networks = NetworkFamily(judged, {}, 3),
                          .budget = trainer.budget()};
  std::vector<PosedWindow> windows;
  for (const TrainedWindow& window : trainer.leader().windows()) {
    windows.push_back({solution.part(window.start, window.end, 0), {window}});
  }
  const Tensor u = at::linspace(0, 4, 4001, at::kDouble).exp();
  const double expected = 0.01 * root_mean_square(u) / u.std().item<double>();
  for (const NetworkFamily* networks :
       std::vector<const NetworkFamily*>{&solution.networks, nullptr}) {
    EXPECT_NEAR(assess(judged, windows, networks, 0.1, RandomStream(0)).error(), expected,
                0.05 * expected);
  }
}

TEST(FluxImbalance, IsFoundOnlyWhereTheConditionsGiveAllOfTheFlux) {
  EXPECT_THAT(flux_imbalance(problem_of(poisson("u_xx + u_yy + 1", "u_x"))).value(),
              HasSubstr("integrates to 2 "));
  EXPECT_TRUE(flux_imbalance(problem_of(poisson("diff((1 + x)*u_x, x) + u_yy + 1", "u_x + 1"))));
  for (const auto& [equation, condition] :
       {std::pair("u_xx + u_yy + 1", "3*u_x + 3"), std::pair("u_xx + u_yy + cos(pi*x)", "u_x"),
        std::pair("diff((1 + x)*u_x, x) + u_yy + 1", "u_x + 0.5"),
        std::pair("u_xx + u_yy + 1", "u_x + u"), std::pair("u_xx + u_yy - u + 1", "u_x"),
        std::pair("u_xx + u_yy + u_x + 1", "u_x"),
        std::pair("diff(u_x + where(x < 0.5, 0, 1), x) + u_yy", "u_x + 1")}) {
    EXPECT_FALSE(flux_imbalance(problem_of(poisson(equation, condition)))) << equation;
  }
  EXPECT_TRUE(flux_imbalance(problem_of(square + R"(fields = ["u", "v"]
    equations.mass = "u_x + v_y"
    boundary = [{ name = "a", sides = ["x_min", "x_max"], residual = "u - (1 - x)*y" },
                { name = "b", sides = ["y_min", "y_max"], residual = "v" }])")));
}

TEST(SolvedByZero, NotWithASourceHoweverNarrow) {
  EXPECT_TRUE(is_solved_by_zero(problem_of(poisson("u_xx + u_yy + x*u^2", "u"))));
  for (const char* source :
       {"1e-9", "where(abs(x - 0.3) < 1e-7, 1, 0)", "log(u)", "diff(where(x < 0.5, 0, 1), x)"}) {
    EXPECT_FALSE(
        is_solved_by_zero(problem_of(poisson(std::format("u_xx + u_yy + {}", source), "u"))))
        << source;
  }
}

TEST(FreeConstants, AreTakenOutAtEachTimeUnlessPinned) {
  const std::string flow = R"(fields = ["u", "p"]
    domain = { t = [0, 1], x = [0, 1] }
    equations = { momentum = "u_t + p_x", mass = "u_x" }
    initial = { u = 0, p = 0 }
  )";
  const Problem free = problem_of(flow);
  EXPECT_EQ(fields_with_free_constants(free), std::vector<std::string>{"p"});
  const Tensor points = at::tensor({0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0}).view({4, 2});
  const Tensor values = at::tensor({1.0, 10.0, 3.0, 16.0}).repeat({2, 1});
  const Tensor centred = without_free_constants(free, field_expressions(free), values, points);
  EXPECT_TRUE(centred[0].equal(values[0]));
  EXPECT_TRUE(centred[1].equal(at::tensor({-1.0, -3.0, 1.0, 3.0})));
  EXPECT_TRUE(fields_with_free_constants(
                  problem_of(flow + "boundary = [{ sides = ['x_max'], residual = 'p' }]"))
                  .empty());
}

}  // namespace
}  // namespace residua::assessment_test
