#include <cmath>
#include <numbers>

#include "tests/solvers/tangent/checks.hpp"

namespace residua::sine_gordon_test {
namespace {

using namespace checks;

constexpr double length = 40;
constexpr double duration = 3;
constexpr double speed = 1.2;
constexpr double mu = 2;

std::unique_ptr<PhysicsFamily> sine_gordon(int64_t frames, int64_t n, int64_t task_points,
                                           const Value& substeps) {
  return make_family(Value::Table{{"physics", "sine_gordon"},
                                  {"length", length},
                                  {"duration", duration},
                                  {"substeps", substeps},
                                  {"task_points", task_points}},
                     {frames, n, 2});
}

CaseInputs case_of(const Tensor& initial, double coupling = mu) {
  return {{"initial", initial}, {"wave_speed", scalar(speed)}, {"mu", scalar(coupling)}};
}

Tensor grid(int64_t n) { return at::arange(n, at::kDouble) * (length / n); }

/// The standing breather u = 4 atan((b / w) sin(w s) / cosh(b y)), with b^2 + w^2 = 1, in the
/// variables s = sqrt(mu) t and y = sqrt(mu) x / c. At the ends it is below 1e-7.
Tensor breather(int64_t n, double t) {
  constexpr double w = 0.6;
  constexpr double b = 0.8;
  const double s = std::sqrt(mu) * t;
  const Tensor shape = b / (b * std::sqrt(mu) / speed * (grid(n) - length / 2)).cosh();
  const Tensor ratio = shape / w * std::sin(w * s);
  const Tensor v = 4 * std::sqrt(mu) * shape * std::cos(w * s) / (1 + ratio.square());
  return at::stack({4 * ratio.atan(), v}, -1);
}

TEST(SineGordon, ConvergesToTheBreatherAtSecondOrder) {
  const auto error = [](int64_t substeps, int64_t refinement) {
    const Tensor u =
        sine_gordon(4, 256, 257, substeps)->solve(case_of(breather(256, 0)), refinement);
    return relative_error(u[-1], breather(257, duration));
  };
  EXPECT_NEAR(std::log2(error(32, 1) / error(64, 1)), 2, 0.02);
  EXPECT_NEAR(std::log2(error(32, 1) / error(32, 2)), 2, 0.02);
  EXPECT_LT(error(64, 1), 1e-3);
}

TEST(SineGordon, AutomaticSubstepsCorrectAFinalFrameToTheBreather) {
  const auto family = sine_gordon(1, 256, 256, "auto");
  const auto physics = family->pose(case_of(breather(256, 0)));
  const Tensor w = physics->lift(RandomStream(1).normal({1, 256, 2}));
  EXPECT_LT(relative_error(physics->task(w + physics->correction(w)), breather(256, duration)),
            1e-5);
  EXPECT_THAT(family->truncate(w).sizes(), ElementsAre(1, 256, 2));
}

TEST(SineGordon, TheNyquistModeOscillatesAsALinearWave) {
  const double k = std::numbers::pi * 8 / length;
  const Tensor wave = (k * grid(8)).cos();
  const auto exact = [&](double t) {
    return at::stack({std::cos(speed * k * t) * wave, -speed * k * std::sin(speed * k * t) * wave},
                     -1);
  };
  const Tensor u = sine_gordon(3, 8, 8, "auto")->solve(case_of(exact(0), 0), 1);
  EXPECT_LT(relative_error(u[-1], exact(duration)), 1e-5);
}

TEST(SineGordon, TheTangentIsExactAndTheProxyOfSecondOrder) {
  for (const auto& [n, task_points] : {std::pair(32, 48), std::pair(33, 33), std::pair(32, 32)}) {
    RandomStream random = RandomStream(2).child(n + task_points);
    const auto family = sine_gordon(5, n, task_points, 6);
    const CaseInputs inputs = case_of(random.normal({n, 2}));
    const auto physics = family->pose(inputs);
    const Tensor u = family->solve(inputs, 1);
    const Tensor noise = random.normal({5, n, 2});
    const Tensor direction = physics->lift(noise);
    EXPECT_LT(relative_error(family->truncate(direction), noise), 1e-14);
    EXPECT_EQ(physics->energy(physics->defect(u)), 0);
    EXPECT_NEAR(taylor_order(*physics, u + 0.3 * direction, 1e-4), 2, 0.01);
    EXPECT_NEAR(proxy_order(*physics, u, direction, 1e-3), 2, 0.02);
  }
}

TEST(SineGordon, NamesTheFewestStableSubsteps) {
  // h sqrt(c^2 k_max^2 + mu) = 24.17 / substeps
  const CaseInputs inputs = case_of(breather(256, 0));
  EXPECT_THAT(input_error([&] { sine_gordon(4, 256, 256, 12)->pose(inputs); }),
              AllOf(HasSubstr("`substeps`: 12 is unstable"), HasSubstr("at least 13")));
  EXPECT_LT(
      relative_error(sine_gordon(4, 256, 256, 13)->solve(inputs, 1)[-1], breather(256, duration)),
      0.05);
}

// Over so long a time, four coupled pendulums amplify every error of the integrator.
TEST(SineGordon, AutomaticSubstepsFailClosedOnChaos) {
  const auto family = make_family(
      Value::Table{{"physics", "sine_gordon"}, {"length", 8}, {"duration", 1000}}, {1, 4, 2});
  const auto physics = family->pose(case_of(2 * RandomStream(3).normal({4, 2})));
  EXPECT_THAT(solve_failure([&] { physics->defect(at::zeros({2, 4, 2}, at::kDouble)); }),
              AllOf(HasSubstr("the choice of `substeps`"), HasSubstr("fix:")));
}

TEST(SineGordon, ReproducesTheTestLibrary) { expect_test_library("sine_gordon"); }

}  // namespace
}  // namespace residua::sine_gordon_test
