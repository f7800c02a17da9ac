#include <cmath>
#include <numbers>

#include "rank/baselines.hpp"
#include "solvers/discretization/transfer.hpp"
#include "tests/solvers/tangent/checks.hpp"

namespace residua::burgers_test {
namespace {

using namespace checks;

constexpr double length = 3;
constexpr double duration = 0.6;
constexpr double k = 2 * std::numbers::pi / length;
constexpr int64_t frames = 5;

std::unique_ptr<PhysicsFamily> burgers(int64_t n, int64_t task_points, int64_t substeps) {
  return make_family(Value::Table{{"physics", "burgers"},
                                  {"length", length},
                                  {"duration", duration},
                                  {"substeps", substeps},
                                  {"task_points", task_points}},
                     {frames, n});
}

std::unique_ptr<PhysicsFamily> automatic_burgers(int64_t stored_frames, int64_t n) {
  return make_family(
      Value::Table{{"physics", "burgers"}, {"length", length}, {"duration", duration}},
      {stored_frames, n});
}

Tensor grid(int64_t n) { return at::arange(n, at::kDouble) * (length / n); }

CaseInputs random_case(RandomStream random, int64_t n) {
  return {{"initial", 0.5 * resample(random.normal({7}), n)},
          {"viscosity", scalar(0.01 + 0.05 * random.uniform())},
          {"forcing", 0.3 * resample(random.normal({5}), n)}};
}

/// The Cole-Hopf transform of the heat solution 2 + exp(-nu k^2 t) cos(k x).
Tensor cole_hopf(const Tensor& x, double t, double nu) {
  const double decay = std::exp(-nu * k * k * t);
  return 2 * nu * k * decay * (k * x).sin() / (2 + decay * (k * x).cos());
}

TEST(Burgers, ConvergesToColeHopfAtFourthOrderInTime) {
  constexpr double nu = 0.1;
  const CaseInputs inputs = {{"initial", cole_hopf(grid(64), 0, nu)}, {"viscosity", scalar(nu)}};
  const auto error = [&](int64_t substeps, int64_t refinement) {
    return relative_error(burgers(64, 65, substeps)->solve(inputs, refinement)[-1],
                          cole_hopf(grid(65), duration, nu));
  };
  EXPECT_NEAR(std::log2(error(2, 1) / error(4, 1)), 4, 0.2);
  EXPECT_LT(error(4, 4), error(4, 1) / 100);
  EXPECT_LT(error(32, 2), 1e-11);
}

TEST(Burgers, HoldsTheSteadyStateOfItsForcing) {
  constexpr double nu = 0.05;
  const Tensor u = (k * grid(32)).sin();
  const Tensor forcing = k * u * (k * grid(32)).cos() + nu * k * k * u;
  const CaseInputs inputs = {{"initial", u}, {"viscosity", scalar(nu)}, {"forcing", forcing}};
  EXPECT_LT(relative_error(burgers(32, 32, 40)->solve(inputs, 1)[-1], u), 1e-9);
}

// The noise reaches every mode, the masked ones too.
TEST(Burgers, TheCorrectionPassesATaylorTest) {
  for (const auto& [n, task_points] : {std::pair(32, 48), std::pair(33, 33), std::pair(32, 32)}) {
    RandomStream random = RandomStream(1).child(n + task_points);
    const auto family = burgers(n, task_points, 16);
    const CaseInputs inputs = random_case(random.child("case"), n);
    const auto physics = family->pose(inputs);
    const Tensor w = family->solve(inputs, 1) + 0.1 * random.normal({frames, task_points});
    EXPECT_NEAR(taylor_order(*physics, w, 1e-2), 2, 0.01);
    EXPECT_NEAR(taylor_order(*physics, w, 1e-4), 2, 0.01);
  }
}

TEST(Burgers, TheProxyErrorIsQuadraticInTheAnchorError) {
  const auto family = burgers(32, 48, 16);
  for (int64_t trial = 0; trial < 5; ++trial) {
    RandomStream random = RandomStream(2).child(trial);
    const CaseInputs inputs = random_case(random.child("case"), 32);
    const auto physics = family->pose(inputs);
    const Tensor u = family->solve(inputs, 1);
    EXPECT_EQ(physics->energy(physics->defect(u)), 0);
    const Tensor direction = physics->lift(random.normal({frames, 32}));
    EXPECT_NEAR(proxy_order(*physics, u, direction, 1e-2), 2, 0.02);
  }
}

TEST(Burgers, AWildStateFailsTheCorrectionAndComesLastByItsResidual) {
  const auto physics = burgers(32, 32, 16)->pose(random_case(RandomStream(3), 32));
  const Tensor wild = 1e4 * RandomStream(4).normal({frames, 32});
  EXPECT_THROW(physics->correction(wild), SolveFailure);
  EXPECT_EQ(raw_residual(*physics, wild.unsqueeze(0)).item<double>(), HUGE_VAL);
}

TEST(Burgers, ReproducesTheTestLibrary) { expect_test_library("burgers"); }

// From rest, strong forcing soon needs more steps than the initial state; and at high viscosity
// accuracy needs far more than stability.
TEST(Burgers, AutomaticSubstepsAreAccurateAndLeaveRoomForTheAnchor) {
  for (const auto& [start, force, nu] :
       {std::tuple(1.0, 0.0, 0.02), std::tuple(0.0, 20.0, 0.1), std::tuple(1e-3, 0.1, 5.0)}) {
    RandomStream random(6);
    const CaseInputs inputs = {{"initial", start * resample(random.normal({7}), 64)},
                               {"viscosity", scalar(nu)},
                               {"forcing", force * resample(random.normal({7}), 64)}};
    const Tensor truth = burgers(64, 64, 2048)->solve(inputs, 1);
    const auto family = automatic_burgers(frames, 64);
    const Tensor u = family->solve(inputs, 1);
    EXPECT_LT(relative_error(u[-1], truth[-1]), 1e-5);
    const auto physics = family->pose(inputs);
    EXPECT_NO_THROW(physics->correction(1.9 * u));
    EXPECT_EQ(physics->energy(physics->defect(u)), 0);
  }
}

TEST(Burgers, AFinalFrameIsCorrectedToTheSolution) {
  constexpr double nu = 0.1;
  const auto family = automatic_burgers(1, 64);
  const CaseInputs inputs = {{"initial", cole_hopf(grid(64), 0, nu)}, {"viscosity", scalar(nu)}};
  const Tensor truth = cole_hopf(grid(64), duration, nu);
  const auto physics = family->pose(inputs);
  const Tensor w = physics->lift(truth.unsqueeze(0) + 3);
  EXPECT_LT(relative_error(physics->task(w + physics->correction(w)), truth), 1e-5);
  EXPECT_NEAR(physics->energy(physics->defect(w)), duration * length * 3 * 3, 1e-5);
  EXPECT_LT(relative_error(family->truncate(family->solve(inputs, 2)), truth.unsqueeze(0)), 1e-5);
  EXPECT_THAT(family->notes(), ElementsAre(HasSubstr("direct solve")));
}

TEST(Burgers, InputsInTheWrongUnitsAreRefusedBeforeAnyStep) {
  const CaseInputs inputs = {{"initial", 1e9 * grid(32)}, {"viscosity", scalar(0.1)}};
  EXPECT_THAT(input_error([&] { automatic_burgers(frames, 32)->pose(inputs); }),
              AllOf(HasSubstr("`duration`"), HasSubstr("time steps"), HasSubstr("units")));
}

}  // namespace
}  // namespace residua::burgers_test
