#include <cmath>
#include <numbers>

#include "io/toml.hpp"
#include "jobs/figures/slicing.hpp"
#include "jobs/prediction/integrals.hpp"
#include "jobs/prediction/locations.hpp"
#include "jobs/prediction/predict.hpp"
#include "jobs/reference/solve.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/train.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using std::numbers::pi;

ContinuousSolution exact_solution(const std::string& text) {
  return *ContinuousSolution::of_reference(parse_toml("fields = ['u']\n" + text, ""), {});
}

ContinuousSolution trained_solution(const std::string& text) {
  return ContinuousSolution(TrainedModel(
      train(TrainingJob(with_best_recipe(parse_toml("fields = ['u']\n" + text, ""))))));
}

QuantityReader reader_of(const ContinuousSolution& solution) {
  return {solution.settings(), solution.problem(), solution.learned()};
}

IntegralValues integral_of(const ContinuousSolution& solution, const std::string& text,
                           const Slices& slices = {}) {
  return integrate(solution, reader_of(solution).integrals({text}, "--integrate")[0], slices);
}

double total_of(const ContinuousSolution& solution, const std::string& text,
                const Slices& slices = {}) {
  return integral_of(solution, text, slices).values.at(0);
}

constexpr const char* unit_square = R"toml(
  domain = { x = [0, 1], y = [0, 1] }
  equations.pde = "u_xx + u_yy"
  exact.u = "exp(x)*sin(y)")toml";

TEST(Integrals, OfABoxFindJumpsPeaksAndPoles) {
  const ContinuousSolution square = exact_solution(unit_square);
  EXPECT_NEAR(total_of(square, "u"), (std::exp(1) - 1) * (1 - std::cos(1)), 1e-13);
  EXPECT_NEAR(total_of(square, "u", {{"x", {0}}}), 1 - std::cos(1), 1e-13);
  EXPECT_NEAR(total_of(square, "dn(u)@x_min"), std::cos(1) - 1, 1e-13);
  EXPECT_NEAR(total_of(square, "x*normal_x + y*normal_y@boundary"), 2, 1e-13);
  EXPECT_NEAR(total_of(square, "where(x < 0.3771, 5, 1)"), 1 + 4 * 0.3771, 1e-12);
  EXPECT_NEAR(total_of(square, "where(u < 0.3, 1, 0)@x_min"), std::asin(0.3), 1e-7);
  EXPECT_NEAR(total_of(square, "1e8*exp(-1e8*((x - 0.31)^2 + (y - 0.72)^2))"), pi, 1e-5);
  EXPECT_NEAR(total_of(square, "where((x - 0.31)^2 + (y - 0.72)^2 < 1e-6, 1e6, 0)"), pi, 1e-4);
  EXPECT_NEAR(total_of(square, "log(x)"), -1, 1e-7);
  EXPECT_FALSE(integral_of(square, "1/y@x_min").has_converged);
}

TEST(Integrals, OfManyAxesAreTakenAtEachTimeAndParameter) {
  const ContinuousSolution solution = exact_solution(R"toml(
    domain = { t = [0, 2], a = [0, 1], b = [0, 1], c = [0, 1], d = [0, 1] }
    parameters.k = { range = [1, 2] }
    equations.pde = "u_t + k*u"
    exact.u = "exp(a + b + c + d - k*t)")toml");
  const IntegralValues found = integral_of(solution, "u", {{"k", {1, 1.5}}});
  EXPECT_THAT(names_of(found.coordinates), ElementsAre("t", "k"));
  const Tensor kt = grid_points(values_of(found.coordinates)).prod(1);
  EXPECT_LT(relative_error(at::tensor(found.values), std::pow(std::exp(1) - 1, 4) * (-kt).exp()),
            1e-8);
}

TEST(Integrals, OfAShapeFollowItsCurvedSidesAndRegions) {
  // Potential flow past a cylinder, whose pressure lifts it by the circulation.
  const ContinuousSolution flow = exact_solution(R"toml(
    domain = { x = [-3, 5], y = [-2, 2], shape = "box - cylinder" }
    shapes.cylinder = { kind = "disk", center = [0, 0], radius = 0.5 }
    shapes.wake = { kind = "ellipse", center = [3, 0], radii = [1, 0.5] }
    define.p = "-(u_x^2 + u_y^2)/2"
    equations.pde = "u_xx + u_yy"
    exact.u = "y - 0.25*y/(x^2 + y^2) + log(x^2 + y^2)/2")toml");
  // Cells of second order follow a circle to within a millionth of its length.
  const double allowed = 1e-6 * 2 * pi;
  EXPECT_NEAR(total_of(flow, "p*normal_y@cylinder"), 2 * pi, allowed);
  EXPECT_NEAR(total_of(flow, "dn(u)@cylinder"), -2 * pi, allowed);
  EXPECT_NEAR(total_of(flow, "dn(u)@boundary"), 0, allowed);
  EXPECT_NEAR(total_of(flow, "1"), 32 - pi / 4, 1e-6);
  EXPECT_NEAR(total_of(flow, "x@wake"), 3 * pi / 2, 1e-5);
  EXPECT_NEAR(total_of(flow, "1", {{"x", {0.3}}}), 3.2, 1e-4);
}

TEST(Predict, DifferentiatesThroughWindowsAndTransforms) {
  const ContinuousSolution run = trained_solution(R"toml(
    domain.t = [0, 1]
    define.energy = "u^2/2"
    equations.ode = "u_t + 2*u"
    initial.u = 1
    transform.u = "1 + t*net"
    model = { width = 4, depth = 1 }
    train = { optimizer = "adam", steps = 6, batch = 8, windows = 2 })toml");
  const auto at_times = [&](const Tensor& t) {
    return values_of(predict(run, reader_of(run).columns({"u_t", "ode", "e=energy_t"}, "--expr"),
                             {.coordinates = {{"t", t}}})
                         .fields);
  };
  const Tensor t = at::tensor({0.2, 0.8}, at::kDouble);
  const std::vector<Tensor> found = at_times(t);
  const Tensor slope = (at_times(t + 1e-5)[0] - at_times(t - 1e-5)[0]) / 2e-5;
  EXPECT_LT(relative_error(found[1], slope), 1e-7);
  EXPECT_LT(relative_error(found[2], slope + 2 * found[0]), 1e-7);
  EXPECT_LT(relative_error(found[3], slope * found[0]), 1e-7);
}

TEST(Predict, TakesEachRegionsFluxAndTheLearnedParameter) {
  const ContinuousSolution run = trained_solution(R"toml(
    domain.x = [0, 1]
    parameters.q = { guess = 1 }
    define.k = "where(x < 0.4, 1, 3)"
    equations.heat = "diff(k*u_x, x)"
    boundary = [{ sides = ["x_min"], residual = "u" }, { sides = ["x_max"], residual = "u - 3" },
                { sides = ["x_max"], residual = "k*u_x - q" }]
    train.steps = 60)toml");
  const GridSolution found =
      predict(run, reader_of(run).columns({"flux=k*u_x", "q", "out=k*dn(u)"}, "--expr"),
              own_grid(run, {6}, {}));
  const Tensor five = at::full({6}, 5, at::kDouble);
  EXPECT_LT(relative_error(found.fields[1].values, five), 1e-3);
  EXPECT_LT(relative_error(found.fields[2].values, five), 1e-3);
  EXPECT_LT(relative_error(found.fields[3].values, five * at::tensor({-1, -1, -1, 1, 1, 1})), 1e-3);
}

TEST(Predict, InterpolatesAGridAcrossItsPeriodicEnds) {
  const Value settings = parse_toml(R"toml(
    fields = ["u"]
    domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
    equations.pde = "u_t + u_x"
    exact.u = "sin(x - t)"
    reference.grid = [21, 65])toml",
                                    "");
  const ContinuousSolution grid = *ContinuousSolution::between_points(settings, solve(settings));
  const Tensor points = at::tensor({0.013, 0.01, 0.5, 6.28, 0.99, -8.0}, at::kDouble).view({3, 2});
  const Tensor phase = points.select(1, 1) - points.select(1, 0);
  const Tensor found = grid.values(expressions_of(reader_of(grid).columns({"u_tx"}, "")), points);
  EXPECT_LT(relative_error(found, phase.sin().expand({2, 3})), 1e-7);
}

TEST(Quantities, ThatMakeNoSenseAreRefused) {
  const ContinuousSolution square = exact_solution(unit_square);
  const auto column = [&](const std::string& text) {
    return input_error([&] { reader_of(square).columns({text}, "--expr"); });
  };
  const auto integral = [&](const std::string& text) {
    return input_error([&] { integral_of(square, text); });
  };
  EXPECT_THAT(column("r=pdf"), AllOf(HasSubstr("--expr"), HasSubstr("`pde`")));
  EXPECT_THAT(column("2*u"), HasSubstr("NAME=2*u"));
  EXPECT_THAT(column("x=u"), HasSubstr("already uses the name `x`"));
  EXPECT_THAT(column("a=u_xxxxx"), HasSubstr("u_xxxxx"));
  EXPECT_THAT(integral("dn(u)"), HasSubstr("@SIDE"));
  EXPECT_THAT(integral("u@x_mim"), HasSubstr("x_min"));
  EXPECT_THAT(integral("sqrt(u - 1)"), HasSubstr("not a finite number at x ="));
  EXPECT_THAT(input_error([&] { reader_of(square).slices({"x=0,2"}, square.axes(), "--at"); }),
              HasSubstr("from 0 to 1"));
}

TEST(Slices, LeaveTwoAxesOfSpaceAndRunOverOneOther) {
  const auto counts = [](const std::vector<std::string>& names, const Slices& given) {
    std::vector<Axis> axes;
    axes.reserve(names.size());
    for (const std::string& name : names)
      axes.push_back({.name = name, .is_parameter = name == "Re"});
    std::string text;
    for (const auto& [name, values] : shown_slices(axes, given, nullptr, 4)) {
      text += name + std::to_string(values.size());
    }
    return text;
  };
  EXPECT_EQ(counts({"t", "r"}, {}), "");
  EXPECT_EQ(counts({"x", "Re"}, {}), "Re4");
  EXPECT_EQ(counts({"t", "x", "y", "z", "Re"}, {}), "Re1t4z1");
  EXPECT_EQ(counts({"t", "x", "y", "z"}, {{"x", {0, 1}}}), "t1x2");
  EXPECT_EQ(counts({"a", "b", "c", "d", "e"}, {}), "c3d1e1");
}

}  // namespace
}  // namespace residua
