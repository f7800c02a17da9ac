#include <cmath>
#include <numbers>

#include "equation/interfaces.hpp"
#include "equation/narrow_features.hpp"
#include "equation/probe.hpp"
#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using testing::DoubleNear;

/// On the unit box in t, x, y and z.
Problem cube_with(const std::string& terms) {
  return whole_problem(
      "fields = ['u']\n[domain]\nt = [0, 1]\nx = [0, 1]\ny = [0, 1]\nz = [0, 1]\n"
      "[parameters]\nw = 1e-4\n[equations]\npde = 'u_t + " +
      terms + "'\n");
}

Expression data_in(const Problem& cube) {
  return cube.families[0].residual - Expression::of({.orders = {1}});
}

TEST(LevelSets, AreSmoothAndDistinct) {
  const auto count = [](const std::string& terms) { return level_sets(cube_with(terms)).size(); };
  EXPECT_EQ(count("where(x < 0.5, 1, 2) + where(2*x >= 1, y, 0) + sign(0.5 - x)"), 1);
  EXPECT_EQ(count("diff(where(x < 0.5, 1, 0), x)"), 1);
  EXPECT_EQ(count("where(abs(x - 0.5) < 0.1, 1, 0)"), 3);
  EXPECT_EQ(count("where((x - 0.5)*(y - 0.5) > 0, 1, 0) + abs(x - 0.5)"), 2);
  EXPECT_EQ(count("max(u, x) + min(w, 1)"), 0);
}

TEST(LevelSets, DecideEveryBranch) {
  const Problem cube = cube_with(
      "where(max(abs(x - 0.5), abs(y - 0.5)) < 0.25, 3, z) + sign((x - 0.3)*(y - w))*min(t, z)");
  const std::vector<Expression> levels = level_sets(cube);
  for (const Tensor& point : probe_points(cube.axes).slice(0, 0, 20).split(1)) {
    const auto value = [&](const Expression& f) {
      return values_at(f, cube.parameters, point).item<double>();
    };
    std::vector<int> signs;
    signs.reserve(levels.size());
    for (const Expression& level : levels) signs.push_back(value(level) < 0 ? -1 : 1);
    const Expression piece = on_sides(data_in(cube), levels, signs);
    EXPECT_TRUE(level_sets(piece).empty());
    EXPECT_NEAR(value(piece), value(data_in(cube)), 1e-14);
  }
}

TEST(LevelSets, ASideKeepsItsFluxes) {
  const Problem cube = cube_with("diff(where(x < 0.5, 1, 10)*u_x, x)");
  const FluxForm form =
      on_sides(cube.families[0].residual, {Expression::coordinate(1) - 0.5}, {1}).flux_form();
  ASSERT_EQ(form.divergences.size(), 1);
  const Expression k = form.divergences[0].flux.partial({.orders = {0, 1}});
  EXPECT_TRUE(k.is_constant());
  EXPECT_EQ(values_at(k, {}, at::zeros({1, 4}, at::kDouble)).item<double>(), 10);
}

TEST(Bounds, HoldEverySampleAndTighten) {
  const Problem cube = cube_with(
      "sin(9*x)*cos(7*y)/(1 + z^2) + tan(t)*erf(x - y) - abs(x - 0.4)^1.5 + (1 + x)^y + "
      "log(1 + t)*tanh(z) + cosh(x - y)*sinh(t - 0.5)^3 + atan(exp(-x*z))");
  const Tensor points = probe_points(cube.axes);
  const Tensor values = values_at(data_in(cube), cube.parameters, points);
  for (const double width : {0.3, 1e-3, 1e-6}) {
    const auto [lower, upper] = bounds_over(data_in(cube), cube.parameters,
                                            (points - width).clamp_min(0), points + width / 3);
    EXPECT_TRUE(((lower <= values) & (values <= upper)).all().item<bool>());
    EXPECT_LT((upper - lower).max().item<double>(), 100 * width);
  }
}

TEST(Bounds, FindEveryCrossing) {
  const auto crossings = [](const std::string& level) {
    const Problem cube = cube_with(level);
    return crossings_of(data_in(cube), cube.parameters, box_of(cube.axes));
  };
  EXPECT_THAT(crossings("x - 0.5"), ElementsAre(0.5));
  EXPECT_THAT(crossings("(x - 0.3)^2 - w^2"),
              ElementsAre(DoubleNear(0.2999, 1e-12), DoubleNear(0.3001, 1e-12)));
  EXPECT_THAT(crossings("sin(3*pi*y)"),
              ElementsAre(DoubleNear(1.0 / 3, 1e-12), DoubleNear(2.0 / 3, 1e-12)));
  EXPECT_TRUE(crossings("(x - 0.5)^2").empty());
}

TEST(NarrowFeatures, APulseIsFoundWithItsTails) {
  const auto features =
      narrow_features(cube_with("100*sin(x) + sin(pi*y)*exp(-((t - 0.505)/w)^2)"));
  ASSERT_EQ(features.size(), 1);
  const std::vector<NarrowInterval> in_time = narrow_intervals(features, 0);
  ASSERT_EQ(in_time.size(), 1);
  EXPECT_NEAR(in_time[0].length, 1e-4 * std::sqrt(std::numbers::e / 2), 2e-5);
  EXPECT_NEAR(in_time[0].extent.lower, 0.505 - 7e-4, 3.5e-4);
  EXPECT_NEAR(in_time[0].extent.upper, 0.505 + 7e-4, 3.5e-4);
  EXPECT_TRUE(narrow_intervals(features, 2).empty());
}

TEST(NarrowFeatures, AreFoundInEveryFormAndDimension) {
  const std::string r2 = "((x - 0.3)^2 + (y - 0.6)^2 + (z - 0.7)^2)";
  for (const std::string& terms : std::vector<std::string>{
           "exp(-" + r2 + "/w^2)", "exp(-(" + r2 + " + (t - 0.2)^2)/w^2)", "u/(w^2 + " + r2 + ")",
           "where(" + r2 + " < w^2, 1, 0)", "where(abs(x - 0.3) < w, 1, 0)",
           "max(0, 1 - abs(x - 0.3)/w)", "diff((2 + tanh((x - 0.3)/w))*u_x, x)",
           "1/cosh((x - 0.3)/w)^2", "1/(1 + exp((x - 0.3)/w))", "exp(-abs(x - 0.3)/w)"}) {
    const std::vector<NarrowInterval> found =
        narrow_intervals(narrow_features(cube_with(terms)), 1);
    ASSERT_EQ(found.size(), 1) << terms;
    EXPECT_NEAR(found[0].centre, 0.3, 1e-4) << terms;
    EXPECT_LT(found[0].extent.width(), 0.02) << terms;
    EXPECT_NEAR(std::log10(found[0].length), -3.7, 0.5) << terms;
  }
}

TEST(NarrowFeatures, ACurvedLayerIsFollowedByItsCells) {
  const auto features =
      narrow_features(cube_with("tanh((sqrt((x - 0.5)^2 + (y - 0.5)^2) - 0.25)/w)"));
  ASSERT_EQ(features.size(), 1);
  EXPECT_GT(features[0].cells.size(), 500);
  for (const CoordinateBox& cell : features[0].cells) {
    ASSERT_NEAR(std::hypot(cell[1].middle() - 0.5, cell[2].middle() - 0.5), 0.25, 0.01);
  }
}

TEST(NarrowFeatures, AreNotPolesWavesOrSingleJumps) {
  for (const char* terms :
       {"u_x/x", "log(x) + sqrt(y)", "sin(200*x)", "exp(sin(200*x))", "where(x < 0.5, 1, 0)",
        "exp(-100*((x - 0.5)^2 + (y - 0.5)^2))", "1/sqrt((x - 0.3)^2 + (y - 0.3)^2)",
        "exp(where(x < 0.3, 1, 2))", "exp(-5*t)*x^3", "exp(x - x*y)/(1 + x)"}) {
    EXPECT_TRUE(narrow_features(cube_with(terms)).empty()) << terms;
  }
}

}  // namespace
}  // namespace residua
