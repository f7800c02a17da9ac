#include <cmath>
#include <numbers>
#include <thread>

#include "solvers/discretization/two_field_system.hpp"
#include "solvers/integrators/newton.hpp"
#include "tests/solvers/tangent/checks.hpp"

namespace residua {
namespace {

using namespace checks;

constexpr int64_t nx = 9;
constexpr int64_t ny = 7;
constexpr double length_x = 1;
constexpr double length_y = 0.6;
constexpr double du = 0.01;
constexpr double dv = 0.03;

std::unique_ptr<PhysicsFamily> two_field(int64_t frames, double duration, Value::Table more = {}) {
  more.insert(more.end(), {{"physics", "two_field"},
                           {"length_x", length_x},
                           {"length_y", length_y},
                           {"duration", duration}});
  return make_family(more, {frames, nx, ny, 2});
}

CaseInputs case_of(const Tensor& initial, double k = 0.02) {
  return {{"initial", initial},
          {"diffusion_u", scalar(du)},
          {"diffusion_v", scalar(dv)},
          {"k", scalar(k)}};
}

/// The mean over each of n cells of cos(pi x / length), up to a factor.
Tensor half_wave(int64_t n) {
  return (std::numbers::pi * (at::arange(n, at::kDouble) + 0.5) / n).cos();
}

/// The eigenvalue of minus the Laplacian for that wave, on n cells.
double eigenvalue(int64_t n, double length) {
  return std::pow(2 * n / length * std::sin(std::numbers::pi / (2 * n)), 2);
}

/// With k = 0, a mode too weak for u^3 to matter follows a linear system of two equations.
Tensor weak_mode(double t, int64_t refinement = 1) {
  const double lambda =
      eigenvalue(nx * refinement, length_x) + eigenvalue(ny * refinement, length_y);
  const Tensor matrix =
      at::tensor({1 - du * lambda, -1.0, 1.0, -1 - dv * lambda}, at::kDouble).view({2, 2});
  const Tensor amplitudes = (t * matrix).matrix_exp().mv(at::tensor({1e-4, -2e-4}, at::kDouble));
  return half_wave(nx).outer(half_wave(ny)).unsqueeze(-1) * amplitudes;
}

TEST(TwoField, BothSchemesFollowAWeakModeAtTheirOrders) {
  const auto error = [](int64_t frames, const Value::Table& more) {
    const Tensor u = two_field(frames, 2, more)->solve(case_of(weak_mode(0), 0), 1);
    return relative_error(u[-1], weak_mode(2));
  };
  EXPECT_NEAR(std::log2(error(11, {}) / error(21, {})), 2, 0.05);
  EXPECT_LT(error(1, {}), 1e-5);
  EXPECT_LT(error(2, {}), 1e-5);
  EXPECT_GT(error(2, {{"scheme", "trapezoid"}}), 0.1);
}

TEST(TwoField, ARefinedSolveFollowsTheFinerGridsMode) {
  for (const auto& [frames, tolerance] : {std::pair(41, 1e-2), std::pair(1, 2e-4)}) {
    // Constant values in each coarse cell hold the finer grid's mode with this weight, and its
    // mean over a coarse cell has the same again. The other modes die out.
    const double weight =
        std::cos(std::numbers::pi / (4 * nx)) * std::cos(std::numbers::pi / (4 * ny));
    const Tensor u = two_field(frames, 6)->solve(case_of(weak_mode(0), 0), 2);
    EXPECT_LT(relative_error(u[0], weak_mode(0)), 1e-15);
    EXPECT_LT(relative_error(u[-1], weight * weight * weak_mode(6, 2)), tolerance);
  }
}

TEST(TwoField, AFinalFrameIsCorrectedToTheLimitOfTheTrapezoidalRule) {
  const CaseInputs inputs = case_of(RandomStream(1).normal({nx, ny, 2}));
  const auto trapezoid = [&](int64_t steps) {
    return two_field(steps + 1, 2)->solve(inputs, 1)[-1];
  };
  const Tensor limit = (4 * trapezoid(400) - trapezoid(200)) / 3;
  const auto physics = two_field(1, 2)->pose(inputs);
  const Tensor w = physics->lift(at::zeros({1, nx, ny, 2}, at::kDouble));
  EXPECT_LT(relative_error(physics->task(w + physics->correction(w)), limit), 1e-5);
}

TEST(TwoField, TheTangentIsExactAndTheProxyOfSecondOrder) {
  for (const char* scheme : {"trapezoid", "runge_kutta"}) {
    RandomStream random = RandomStream(2).child(scheme);
    const auto family = two_field(6, 0.5, {{"scheme", scheme}});
    const CaseInputs inputs = case_of(random.normal({nx, ny, 2}));
    const auto physics = family->pose(inputs);
    const Tensor u = family->solve(inputs, 1);
    const Tensor direction = random.normal(u.sizes());
    EXPECT_LT(physics->energy(physics->defect(u)), 1e-24);
    EXPECT_NEAR(taylor_order(*physics, u + 0.2 * direction, 1e-2), 2, 0.01);
    EXPECT_NEAR(proxy_order(*physics, u, direction, 1e-2), 2, 0.02);
  }
}

TEST(TwoField, ThreadsSolveSideBySideWithTheSameBits) {
  const auto family = two_field(20, 1);
  const auto correct = [&](int64_t c) {
    RandomStream random = RandomStream(3).child(c);
    return family->pose(case_of(random.normal({nx, ny, 2})))
        ->correction(random.normal({20, nx, ny, 2}));
  };
  std::vector<Tensor> found(64);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int first = 0; first < 4; ++first) {
      threads.emplace_back([&, first] {
        for (int c = first; c < 64; c += 4) found[c] = correct(c);
      });
    }
  }
  for (int c = 0; c < 64; ++c) EXPECT_TRUE(found[c].equal(correct(c)));
}

TEST(TwoField, NotesFramesFarApartAndUnusedSubsteps) {
  EXPECT_THAT(two_field(11, 1)->notes(), ElementsAre());
  EXPECT_THAT(two_field(3, 1)->notes(), ElementsAre(HasSubstr("0.5 apart")));
  EXPECT_THAT(two_field(3, 1, {{"scheme", "runge_kutta"}})->notes(), ElementsAre());
  EXPECT_THAT(two_field(11, 1, {{"substeps", 4}})->notes(), ElementsAre(HasSubstr("no effect")));
  EXPECT_THAT(input_error([] { two_field(1, 1, {{"scheme", "trapezoid"}}); }),
              HasSubstr("needs frames"));
}

TEST(TwoField, ReproducesTheTestLibrary) { expect_test_library("two_field"); }

// The first frame is factored; the second is near enough to reuse the factors; the third is not.
TEST(TwoField, GmresTakesAFewIterationsWhetherOrNotItsFactorsLag) {
  TwoFieldSystem system(even_grid({32, 32}, {2, 2}, PointLayout::centres), {0.016, 0.08}, 0);
  Newton newton(system);
  RandomStream random(4);
  const Tensor w = random.normal({2048});
  for (const double scale : {1.0, 1.05, 10.0}) {
    newton.linearise({.w = scale * w}, 40);
    EXPECT_THAT(newton.solve_linearised(random.normal({2048})).iterations,
                AllOf(testing::Ge(2), testing::Le(7)));
  }
}

TEST(TwoField, TheTrapezoidalCorrectionFailsClosed) {
  RandomStream random(5);
  const Tensor noise = random.normal({2, 32, 32, 2});
  const auto failure = [&](double duration, const Tensor& w) {
    const Value attributes = Value::Table{{"physics", "two_field"},
                                          {"length_x", 2},
                                          {"length_y", 2},
                                          {"duration", duration},
                                          {"scheme", "trapezoid"}};
    const auto physics = make_family(attributes, w.sizes())
                             ->pose({{"initial", noise[1]},
                                     {"diffusion_u", scalar(1e-5)},
                                     {"diffusion_v", scalar(1e-5)},
                                     {"k", scalar(0)}});
    return solve_failure([&] { physics->correction(w); });
  };
  // So long a step makes the u block indefinite, and the coupling as strong as the blocks.
  EXPECT_THAT(failure(10, 0.4 * noise),
              AllOf(HasSubstr("step 1"), HasSubstr("after 100 iterations"), HasSubstr("fix:")));
  EXPECT_THAT(failure(10, 1e200 * noise), HasSubstr("GMRES"));
  // With u = 0 and a step of 2, the u block is the Laplacian, which is singular.
  EXPECT_THAT(failure(2, 0 * noise), HasSubstr("singular"));
  EXPECT_EQ(failure(2, at::ones_like(noise)), "no failure");
}

}  // namespace
}  // namespace residua
