#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "io/hdf5_reader.hpp"
#include "rank/baselines.hpp"
#include "solvers/tangent/family.hpp"
#include "solvers/tangent/resample.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr double length = 3;
constexpr double duration = 0.6;
constexpr double k = 2 * std::numbers::pi / length;
constexpr int64_t frames = 5;

std::unique_ptr<PhysicsFamily> make_family(const Value& values, at::IntArrayRef prediction) {
  const Settings attributes(values);
  return physics_kind(attributes).make(attributes, prediction);
}

std::unique_ptr<PhysicsFamily> burgers(int64_t n, int64_t task_points, int64_t substeps) {
  return make_family(Value::Table{{"physics", "burgers"},
                                  {"length", length},
                                  {"duration", duration},
                                  {"substeps", substeps},
                                  {"task_points", task_points}},
                     {frames, n});
}

Tensor grid(int64_t n) { return at::arange(n, at::kDouble) * (length / n); }

Tensor scalar(double value) { return at::scalar_tensor(value, at::kDouble); }

double magnitude(const Tensor& tensor) { return tensor.norm().item<double>(); }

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

// F(w + e delta) = (1 - e) F(w) + O(e^2) holds only if delta comes from the exact tangent. The
// noise reaches every mode, the masked ones too.
TEST(Burgers, TheCorrectionPassesATaylorTest) {
  for (const auto& [n, task_points] : {std::pair(32, 48), std::pair(33, 33), std::pair(32, 32)}) {
    RandomStream random = RandomStream(1).child(n + task_points);
    const auto family = burgers(n, task_points, 16);
    const CaseInputs inputs = random_case(random.child("case"), n);
    const auto physics = family->pose(inputs);
    const Tensor w = family->solve(inputs, 1) + 0.1 * random.normal({frames, task_points});
    const Tensor delta = physics->correction(w);
    const auto remainder = [&](double e) {
      return magnitude(physics->defect(w + e * delta) - (1 - e) * physics->defect(w));
    };
    EXPECT_NEAR(std::log10(remainder(1e-2) / remainder(1e-3)), 2, 0.01);
    EXPECT_NEAR(std::log10(remainder(1e-4) / remainder(1e-5)), 2, 0.01);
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
    const auto error = [&](double e) {
      const Tensor w = u + e * direction;
      return magnitude(physics->task(w + physics->correction(w)) - physics->task(u));
    };
    EXPECT_NEAR(std::log10(error(1e-2) / error(1e-3)), 2, 0.02);
  }
}

TEST(Burgers, AWildStateFailsTheCorrectionAndComesLastByItsResidual) {
  const auto physics = burgers(32, 32, 16)->pose(random_case(RandomStream(3), 32));
  const Tensor wild = 1e4 * RandomStream(4).normal({frames, 32});
  EXPECT_THROW(physics->correction(wild), SolveFailure);
  EXPECT_EQ(raw_residual(*physics, wild.unsqueeze(0)).item<double>(), HUGE_VAL);
}

TEST(Burgers, SolvesTheTestLibrarysCases) {
  const Hdf5Reader library("tests/data/burgers.h5");
  const Tensor truth = Hdf5Reader("tests/data/burgers.expected.h5").read("truth");
  const auto family = make_family(library.attributes(), {9, 64});
  for (int64_t c = 0; c < truth.size(0); ++c) {
    CaseInputs inputs;
    for (const InputLayout& input : family->inputs()) {
      inputs[input.name] = library.read("inputs/" + input.name)[c];
    }
    EXPECT_LT(relative_error(family->solve(inputs, 1)[-1], truth[c]), 1e-8);
  }
}

TEST(Resample, SplitsTheNyquistModeAndTruncationUndoesPadding) {
  const auto wave = [](int64_t n) { return (4 * k * grid(n)).cos() + (3 * k * grid(n)).sin(); };
  EXPECT_LT(relative_error(resample(wave(8), 21), wave(21)), 1e-14);
  EXPECT_LT(relative_error(resample(wave(24) + (5 * k * grid(24)).cos(), 8), wave(8)), 1e-14);
  for (const int64_t n : {8, 9}) {
    const Tensor fields = RandomStream(5).normal({2, 3, n});
    for (const int64_t points : {10, 11, 27}) {
      EXPECT_LT(relative_error(resample(resample(fields, points), n), fields), 1e-14);
    }
  }
}

}  // namespace
}  // namespace residua
