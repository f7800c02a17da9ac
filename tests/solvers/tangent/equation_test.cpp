#include <cmath>
#include <numbers>

#include "io/toml.hpp"
#include "tests/solvers/tangent/checks.hpp"

namespace residua::equation_test {
namespace {

using namespace checks;
using Shape = std::vector<int64_t>;

constexpr double pi = std::numbers::pi;

std::unique_ptr<PhysicsFamily> family_of(const std::string& problem, const Shape& prediction,
                                         const std::string& attributes = "") {
  Value given = parse_toml(attributes, "library.h5");
  given.merge(Value::Table{{"physics", "equation"}, {"problem", problem}});
  return make_family(given, prediction);
}

Tensor nodes(int64_t n, double end = 1) { return at::linspace(0, end, n, at::kDouble); }
Tensor period(int64_t n) { return nodes(n + 1, 2 * pi).slice(0, 0, n); }

/// The correction must come from the defect's exact derivative, at an anchor that is rough and
/// meets no condition; and the solution must be the defect's zero.
void expect_exact_tangent(const PhysicsFamily& family, const CaseInputs& inputs) {
  const auto physics = family.pose(inputs);
  const Tensor u = family.solve(inputs, 1);
  const Tensor noise = RandomStream(1).normal(u.sizes());
  EXPECT_LT(magnitude(physics->defect(u)), 1e-8 * magnitude(physics->defect(u + 0.05 * noise)));
  EXPECT_NEAR(taylor_order(*physics, u + 0.05 * noise, 1e-1), 2, 0.05);
  EXPECT_NEAR(proxy_order(*physics, u, noise, 1e-2), 2, 0.1);
}

// u = sin(x - t) and v = cos(x + 2 y) exp(-t), with a speed a that a case may give as a field.
const std::string periodic_system = R"toml(
fields = ["u", "v"]
domain = { t = [0.5, 1.5], x = [0, "2*pi"], y = [0, "2*pi"], periodic = ["x", "y"] }
parameters = { a = 1, half = "a/2" }
initial = { u = "U", v = "V" }
[define]
U = "sin(x - t)"
V = "cos(x + 2*y)*exp(-t)"
[equations]
one = "u_t + diff(2*half*u, x) + u*v_y - 0.1*u_xx - (U_t + diff(a*U, x) + U*V_y - 0.1*U_xx)"
two = "v_t + u^2 + 0.1*u_y - 0.2*v_yy - (V_t + U^2 - 0.2*V_yy)"
)toml";

CaseInputs varying_speed() {
  return {{"a", (1 + 0.3 * period(16).cos()).view({-1, 1}).repeat({1, 12})}};
}

TEST(EquationPhysics, FourierStepsConvergeAtFourthOrderWithACoefficientField) {
  const Tensor x = period(16).view({-1, 1});
  const Tensor y = period(12);
  const Tensor exact =
      at::stack({(x - 1.5).sin().expand({16, 12}), (x + 2 * y).cos() * std::exp(-1.5)}, -1);
  const auto error = [&](const char* steps) {
    const auto family = family_of(periodic_system, {4, 16, 12, 2}, steps);
    return relative_error(family->solve(varying_speed(), 1)[-1], exact);
  };
  EXPECT_NEAR(std::log2(error("substeps = 8") / error("substeps = 16")), 4, 0.2);
  EXPECT_LT(error("step_tolerance = 1e-7"), 1e-7);
}

TEST(EquationPhysics, FourierStepsHaveTheExactTangent) {
  expect_exact_tangent(*family_of(periodic_system, {4, 16, 12, 2}, "substeps = 4"),
                       varying_speed());
}

const std::string sine_gordon = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
parameters = { c = 1 }
define = { U = "sin(x)*cos(2*t) + t" }
equations = { pde = "u_tt - c^2*u_xx + sin(u) - (U_tt - c^2*U_xx + sin(U))" }
initial = { u = "U", u_t = "U_t" }
)toml";

TEST(EquationPhysics, ModelsMayGiveOrLeaveOutTheVelocity) {
  const CaseInputs inputs = {{"c", scalar(1.3)}};
  for (const std::string solver : {"fourier", "differences"}) {
    const std::string attributes = "substeps = 8\nsolver = '" + solver + "'";
    const auto alone = family_of(sine_gordon, {5, 32}, attributes);
    const auto both = family_of(sine_gordon, {5, 32, 2}, attributes);
    const Tensor wave = period(32).sin();
    const Tensor last = both->solve(inputs, 1)[-1];
    EXPECT_LT(relative_error(last.select(1, 0), wave * std::cos(2) + 1), 1e-4);
    EXPECT_LT(relative_error(last.select(1, 1), 1 - 2 * wave * std::sin(2)), 1e-4);
    EXPECT_TRUE(alone->solve(inputs, 1)[-1].equal(last.select(1, 0)));
    expect_exact_tangent(*alone, inputs);
    expect_exact_tangent(*both, inputs);
  }
}

TEST(EquationPhysics, AFieldInABranchIsNotTakenForZero) {
  // u' = 1 - u while u > 0.5.
  const auto family = family_of(R"toml(
fields = ["u"]
domain = { t = [0, 1] }
equations = { ode = "u_t + u - where(u < 0.5, 0, 1)" }
)toml",
                                {3});
  EXPECT_NEAR(family->solve({{"initial", scalar(2)}}, 1)[-1].item<double>(), 1 + std::exp(-1),
              1e-5);
}

// A nonlinear flux and Robin side, a moving wall value, and a field p without a time derivative.
const std::string walled_system = R"toml(
fields = ["u", "p"]
domain = { t = [0, 1], x = [0, 1] }
parameters = { a = 1 }
define = { U = "cos(2*x + t)", P = "x^2*exp(-t) + sin(x)" }
initial = { u = "U" }
boundary = [
  { sides = "x_min", residual = "u - U" },
  { sides = "x_max", residual = "u_x + u^3 - U_x - U^3" },
  { sides = ["x_min", "x_max"], residual = "p - P" },
]
[equations]
one = "u_t - diff(a*(1 + u^2)*u_x, x) + p_x - (U_t - diff(a*(1 + U^2)*U_x, x) + P_x)"
two = "p_xx - u^2 - (P_xx - U^2)"
)toml";

CaseInputs varying_diffusion(int64_t n) { return {{"a", 0.1 * nodes(n).exp()}}; }

TEST(EquationPhysics, ImplicitStepsConvergeInSpaceAndTime) {
  const auto error = [](int64_t n, const char* steps) {
    const Tensor x = nodes(n);
    const Tensor t = nodes(3).view({-1, 1});
    const Tensor exact = at::stack({(2 * x + t).cos(), x.square() * (-t).exp() + x.sin()}, -1);
    const auto family = family_of(walled_system, {3, n, 2}, steps);
    return relative_error(family->solve(varying_diffusion(n), 1), exact);
  };
  EXPECT_GT(std::log2(error(17, "substeps = 32") / error(33, "substeps = 32")), 3.5);
  // A moving wall value lowers the order of a method whose stages are of first order.
  EXPECT_GT(std::log2(error(129, "substeps = 2") / error(129, "substeps = 4")), 1.9);
  EXPECT_LT(error(65, ""), 2e-5);
}

TEST(EquationPhysics, ImplicitStepsAreOfFourthOrderBetweenFixedWalls) {
  const auto error = [](const char* steps) {
    const auto family = family_of(R"toml(
fields = ["u"]
domain = { t = [0, 0.2], x = [0, 1] }
equations = { heat = "u_t - u_xx" }
boundary = { sides = ["x_min", "x_max"], residual = "u" }
)toml",
                                  {2, 257}, steps);
    const Tensor wave = (pi * nodes(257)).sin();
    return relative_error(family->solve({{"initial", wave}}, 1)[-1],
                          wave * std::exp(-0.2 * pi * pi));
  };
  EXPECT_NEAR(std::log2(error("substeps = 4") / error("substeps = 8")), 4, 0.1);
}

TEST(EquationPhysics, ImplicitStepsHaveTheExactTangent) {
  expect_exact_tangent(*family_of(walled_system, {4, 17, 2}, "substeps = 2"),
                       varying_diffusion(17));
  // In a plane, and with a rate whose coefficient depends on the field.
  expect_exact_tangent(*family_of(R"toml(
fields = ["u"]
domain = { t = [0, 0.3], x = [0, 1], y = [0, "2*pi"], periodic = ["y"] }
equations = { pde = "(1 + u^2)*u_t + u*u_y - 0.05*(u_xx + u_yy) - t" }
initial = { u = "sin(pi*x)*cos(y)" }
boundary = { sides = ["x_min", "x_max"], residual = "u" }
)toml",
                                  {3, 9, 12}, "substeps = 2"),
                       {});
}

TEST(EquationPhysics, EarlierSolvesChangeNoBit) {
  const auto family = family_of(walled_system, {4, 17, 2}, "substeps = 2");
  const CaseInputs inputs = varying_diffusion(17);
  const Tensor w = 1.1 * family->solve(inputs, 1);
  const auto used = family->pose(inputs);
  used->defect(2 * w);
  EXPECT_TRUE(used->correction(w).equal(family->pose(inputs)->correction(w)));
}

const std::string plate = R"toml(
fields = ["u"]
domain = { x = [0, 1], y = [0, 2] }
parameters = { a = 1, gamma = 1 }
define = { U = "sin(2*x + y)" }
boundary = [
  { sides = ["x_min", "x_max", "y_min"], residual = "u - U" },
  { sides = "y_max", residual = "a*(u_y - U_y)" },
]
[equations]
pde = "diff(a*(u_x - U_x), x) + diff(a*(u_y - U_y), y) - gamma*(u^3 - U^3)"
)toml";

CaseInputs plate_case(int64_t nx, int64_t ny) {
  return {{"a", 1 + nodes(nx).view({-1, 1}) * nodes(ny, 2).sin()}, {"gamma", scalar(4)}};
}

TEST(EquationPhysics, ASteadyStateConvergesAtFourthOrder) {
  const auto error = [](int64_t nx, int64_t ny, int64_t refinement) {
    return relative_error(family_of(plate, {nx, ny})->solve(plate_case(nx, ny), refinement),
                          (2 * nodes(nx).view({-1, 1}) + nodes(ny, 2)).sin());
  };
  EXPECT_GT(std::log2(error(17, 21, 1) / error(33, 41, 1)), 3.7);
  EXPECT_LT(error(17, 21, 2), error(17, 21, 1) / 12);
}

TEST(EquationPhysics, ASteadyCorrectionSolvesTheDenseJacobian) {
  const auto family = family_of(plate, {8, 9});
  const auto physics = family->pose(plate_case(8, 9));
  const Tensor w = RandomStream(2).normal({8, 9});
  std::vector<Tensor> columns;
  for (const Tensor& unit : (1e-4 * at::eye(72, at::kDouble)).view({72, 8, 9}).unbind()) {
    columns.push_back((physics->defect(w + unit) - physics->defect(w - unit)).flatten() / 2e-4);
  }
  const Tensor expected = at::linalg_solve(at::stack(columns, 1), -physics->defect(w).flatten());
  EXPECT_LT(relative_error(physics->correction(w).flatten(), expected), 1e-7);

  const auto full = family_of(plate, {8, 9}, "correction = 'full'")->pose(plate_case(8, 9));
  EXPECT_LT(relative_error(w + full->correction(w), family->solve(plate_case(8, 9), 1)), 1e-9);
}

TEST(EquationPhysics, WeighsTheBoxAndItsWalls) {
  const auto physics = family_of(plate, {8, 9})->pose({});
  EXPECT_NEAR(physics->weights().sum().item<double>(), 2, 1e-14);
  // The perimeter, and the cells of the 6 x 7 inner nodes.
  EXPECT_NEAR(physics->energy(at::ones({8, 9}, at::kDouble)), 6 + 42.0 / 7 / 4, 1e-13);
}

TEST(EquationPhysics, AFreeConstantIsLeftOutButAnyOtherFreedomFailsTheCase) {
  const auto posed = [](const std::string& equation, const std::string& sides) {
    return family_of("fields = ['u']\ndomain.x = [0, 1]\nequations.pde = '" + equation +
                         "'\nboundary = [" + sides + "]",
                     {33})
        ->pose({});
  };
  const std::string ends = "{ sides = ['x_min', 'x_max'], residual = ";
  const auto physics = posed("u_xx - cos(pi*x)", ends + "'u_x' }");
  const Tensor w = nodes(33);
  EXPECT_LT(relative_error(physics->task(w + physics->correction(w)), (pi * w).cos() / -(pi * pi)),
            1e-4);
  // Both ends of this beam are free, so it may tilt as well.
  const auto beam = posed("u_xxxx", ends + "'u_xx' }, " + ends + "'u_xxx' }");
  EXPECT_THAT(solve_failure([&] { beam->correction(w); }),
              HasSubstr("do not determine one solution"));
}

TEST(EquationPhysics, RefusesWhatItDoesNotCover) {
  const auto refusal = [](const std::string& problem, const Shape& shape, const CaseInputs& inputs,
                          const std::string& attributes = "") {
    return input_error([&] { family_of(problem, shape, attributes)->pose(inputs); });
  };
  const std::string line = "fields = ['u']\ndomain = { t = [0, 1], x = [0, 1] }\n";
  const std::string heat = line + "equations.pde = 'u_t - u_xx'\n";
  const std::string inflow = line + "parameters.a = 1\nequations.pde = 'u_t + a*u_x'\n" +
                             "initial.u = 0\nboundary = { sides = 'x_min', residual = 'u' }";
  EXPECT_THAT(refusal("heat.toml", {3, 9}, {}), HasSubstr("not the text of a problem"));
  EXPECT_THAT(refusal(heat, {3, 9}, {}), HasSubstr("/inputs/initial"));
  EXPECT_THAT(refusal(heat, {3, 9}, {{"initial", nodes(9)}}), HasSubstr("need 2 side conditions"));
  EXPECT_THAT(refusal(heat, {3, 9}, {}, "duration = 2"), HasSubstr("t runs from 0 to 1"));
  EXPECT_THAT(refusal(heat + "boundary = { sides = 't_max', residual = 'u' }", {3, 9}, {}),
              HasSubstr("rename t"));
  EXPECT_EQ(refusal(inflow, {3, 9}, {{"a", 1 + nodes(9)}}), "no error");
  EXPECT_THAT(refusal(inflow, {3, 9}, {{"a", 0.5 - nodes(9)}}),
              HasSubstr("flows in through x_max"));
  EXPECT_THAT(refusal(inflow, {3, 9}, {}, "solver = 'fourier'"), HasSubstr("not periodic"));
  EXPECT_THAT(refusal(sine_gordon, {5, 16, 3}, {}), HasSubstr("(u, u_t)"));
  EXPECT_THAT(refusal(periodic_system, {2, 64, 64, 2}, {}, "substeps = 1"), HasSubstr("unstable"));
  EXPECT_THAT(refusal(walled_system, {3, 17, 2}, {{"a", 1.0 + (nodes(17) > 0.5).to(at::kDouble)}}),
              AllOf(HasSubstr("/inputs/a"), HasSubstr("jumps")));
}

}  // namespace
}  // namespace residua::equation_test
