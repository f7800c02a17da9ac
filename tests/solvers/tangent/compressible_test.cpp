#include <cmath>
#include <numbers>

#include "tests/solvers/tangent/checks.hpp"

namespace residua::compressible_test {
namespace {

using namespace checks;

constexpr double k = 2 * std::numbers::pi;

/// On the unit interval or square, for frames shaped like `frame`.
std::unique_ptr<PhysicsFamily> compressible(const Tensor& frame, int64_t frames, double duration,
                                            const char* boundary, Value::Table more = {}) {
  more.insert(more.end(), {{"physics", "compressible"},
                           {"length_x", 1},
                           {"duration", duration},
                           {"boundary", boundary}});
  if (frame.dim() == 3) more.emplace_back("length_y", 1);
  std::vector<int64_t> shape = frame.sizes().vec();
  shape.insert(shape.begin(), frames);
  return make_family(more, shape);
}

CaseInputs case_of(const Tensor& initial, double eta = 0, double zeta = 0) {
  return {{"initial", initial}, {"eta", scalar(eta)}, {"zeta", scalar(zeta)}};
}

Tensor centres(int64_t n) { return (at::arange(n, at::kDouble) + 0.5) / n; }

Tensor gas(const std::vector<double>& fields) { return at::tensor(fields, at::kDouble); }

Tensor tube(int64_t n, const Tensor& left, const Tensor& right) {
  return at::where((centres(n) < 0.5).unsqueeze(-1), left, right);
}

/// Positive, and rough from cell to cell. Shape: [cells, 2 + axes].
Tensor rough_gas(RandomStream random, std::vector<int64_t> cells) {
  cells.push_back(2 + std::ssize(cells));
  Tensor frame = 0.3 * random.normal(cells);
  frame.slice(-1, 0, 2).exp_();
  return frame;
}

/// The exact solution of Sod's problem, for a heat ratio of 1.4: a rarefaction, a contact, a shock.
Tensor sod(int64_t n, double t) {
  constexpr double g = 1.4;
  const double c = std::sqrt(g);
  const auto behind_fan = [&](double p) {
    return 2 * c / (g - 1) * (1 - std::pow(p, (g - 1) / (2 * g)));
  };
  const auto behind_shock = [](double p) {
    return (p - 0.1) * std::sqrt(2 / (0.125 * ((g + 1) * p + (g - 1) * 0.1)));
  };
  double p = 0.1;
  for (int bit = 1; bit < 50; ++bit) {
    const double step = std::ldexp(1, -bit);
    if (behind_fan(p + step) > behind_shock(p + step)) p += step;
  }
  const double v = behind_shock(p);
  const double shock = (p - 0.1) / (0.125 * v);
  const Tensor ray = (centres(n) - 0.5) / t;
  const Tensor fan_v = (2 / (g + 1) * (c + ray)).clamp(0, v);
  const Tensor fan_rho = (1 - (g - 1) / 2 * fan_v / c).pow(2 / (g - 1));
  return at::where((ray < v).unsqueeze(-1), at::stack({fan_rho, fan_rho.pow(g), fan_v}, -1),
                   at::where((ray < shock).unsqueeze(-1), gas({0.125 * shock / (shock - v), p, v}),
                             gas({0.125, 0.1, 0})));
}

TEST(Compressible, ConvergesToSodsShockTube) {
  const auto error = [](int64_t n, int64_t frames, int64_t refinement, double t) {
    const Tensor initial = tube(n, gas({1, 1, 0}), gas({0.125, 0.1, 0}));
    const auto family = compressible(initial, frames, t, "outflow", {{"heat_ratio", 1.4}});
    return (family->solve(case_of(initial), refinement)[-1] - sod(n, t))
        .abs()
        .mean()
        .item<double>();
  };
  // Jumps of order one, smeared over a few cells, leave a mean error of the order of a cell.
  EXPECT_LT(error(400, 5, 1, 0.2), 2.0 / 400);
  EXPECT_GT(std::log2(error(100, 5, 1, 0.2) / error(400, 5, 1, 0.2)) / 2, 0.75);
  EXPECT_NEAR(error(400, 1, 1, 0.2), error(400, 5, 1, 0.2), 1e-4);
  EXPECT_LT(error(100, 5, 4, 0.2), error(100, 5, 1, 0.2) / 2);
  // By now the shock has left through the boundary.
  EXPECT_LT(error(400, 5, 1, 0.35), 4e-3);
}

// The signals of this blast are soon over twice as fast as in its first frame.
TEST(Compressible, StepsShortenWhenTheFlowSpeedsUp) {
  const Tensor initial = tube(200, gas({1, 1000, 0}), gas({1e-3, 1e-3, 0}));
  const auto solve = [&](const Value& substeps) {
    const auto family = compressible(initial, 1, 0.003, "outflow", {{"substeps", substeps}});
    return family->solve(case_of(initial), 1)[-1];
  };
  EXPECT_LT(relative_error(solve("auto"), solve(2000)), 0.03);
  EXPECT_THAT(solve_failure([&] { solve(40); }), HasSubstr("raise `substeps`"));
  // (|V| + sound speed) duration / dx = 24.5
  EXPECT_THAT(input_error([&] { solve(24); }),
              AllOf(HasSubstr("unstable"), HasSubstr("at least 25")));
}

TEST(Compressible, AnIntervalTakesTheFewestStepsOfCourantNumberPointThree) {
  const Tensor initial = rough_gas(RandomStream(1), {10, 6});
  const Tensor sound = (5.0 / 3 * initial.select(-1, 1) / initial.select(-1, 0)).sqrt();
  const auto top = [&](int64_t field) {
    return (initial.select(-1, field).abs() + sound).max().item<double>();
  };
  const double rate = 10 * top(2) + 6 * top(3) + 2 * (4 * 0.03 / 3 + 0.01) * (100 + 36);
  const auto solve = [&](const Value& substeps) {
    const auto family = compressible(initial, 2, 0.1, "periodic", {{"substeps", substeps}});
    return family->solve(case_of(initial, 0.03, 0.01), 1);
  };
  EXPECT_TRUE(solve("auto").equal(solve(std::ceil(0.1 * rate / 0.3))));
}

TEST(Compressible, ConservesMassEnergyAndMomentum) {
  const auto totals = [](const Tensor& frame) {
    const std::vector<Tensor> w = frame.unbind(-1);
    const Tensor energy = 1.5 * w[1] + w[0] * (w[2].square() + w[3].square()) / 2;
    return at::stack({w[0].sum(), energy.sum(), (w[0] * w[2]).sum(), (w[0] * w[3]).sum()});
  };
  const Tensor initial = rough_gas(RandomStream(2), {12, 9});
  for (const int64_t refinement : {1, 2}) {
    const Tensor u =
        compressible(initial, 3, 0.2, "periodic")->solve(case_of(initial, 0.01, 0.02), refinement);
    EXPECT_LT(relative_error(u[0], initial), 1e-14);
    EXPECT_GT(relative_error(u[-1], initial), 0.1);
    EXPECT_LT(relative_error(totals(u[-1]), totals(initial)), 1e-13);
  }
}

TEST(Compressible, TwoDimensionsAgreeWithOneAlongEitherAxis) {
  const Tensor line = rough_gas(RandomStream(3), {16});
  const auto along_x = [](const Tensor& frame) {
    return at::constant_pad_nd(frame, {0, 1}).unsqueeze(1).repeat({1, 3, 1});
  };
  const auto along_y = [&](const Tensor& frame) {
    return along_x(frame).transpose(0, 1).index_select(-1, at::tensor({0, 1, 3, 2}, at::kLong));
  };
  for (const char* boundary : {"periodic", "outflow"}) {
    const auto solve = [&](const Tensor& initial) {
      const auto family = compressible(initial, 3, 0.2, boundary, {{"substeps", 30}});
      return family->solve(case_of(initial, 0.01, 0.02), 1)[-1];
    };
    EXPECT_LT(relative_error(solve(along_x(line)), along_x(solve(line))), 1e-13);
    EXPECT_LT(relative_error(solve(along_y(line)), along_y(solve(line))), 1e-13);
  }
}

// In a cold gas the scheme's own diffusion, which goes with the sound speed, is slight.
TEST(Compressible, AShearWaveDecaysAtEtaKSquaredAndHeatsTheGasWhereItShears) {
  constexpr double eta = 0.02;
  constexpr double amplitude = 1e-4;
  const Tensor x = centres(64).unsqueeze(-1).repeat({1, 2});
  Tensor initial = gas({3, 1e-5, 0, 0}).repeat({64, 2, 1});
  initial.select(-1, 3).copy_(amplitude * (k * x).sin());
  const Tensor last =
      compressible(initial, 3, 1, "periodic")->solve(case_of(initial, eta, 0.05), 1)[-1];
  const double decay = std::exp(-eta * k * k);
  EXPECT_LT(relative_error(last.select(-1, 3), decay * initial.select(-1, 3)), 2e-3);
  // p_t = (2 / 3) rho eta (dVy/dx)^2
  const Tensor heating = amplitude * amplitude * (1 - decay * decay) * (k * x).cos().square();
  EXPECT_LT(relative_error(last.select(-1, 1) - 1e-5, heating), 0.01);
}

// A weak wave obeys V_tt = c^2 V_xx + nu V_xxt, with nu = 4 eta / 3 + zeta.
TEST(Compressible, ConvergesToADampedSoundWave) {
  constexpr double t = 0.9;
  const double damping = (4 * 0.009 / 3 + 0.006) * k * k / 2;
  const double omega = std::sqrt(5.0 / 3 * 1.5 / 2 * k * k - damping * damping);
  const double factor =
      std::exp(-damping * t) * (std::cos(omega * t) - damping / omega * std::sin(omega * t));
  const auto error = [&](int64_t n) {
    Tensor initial = gas({2, 1.5, 0}).repeat({n, 1});
    initial.select(-1, 2).copy_(1e-6 * (k * centres(n)).sin());
    const Tensor u =
        compressible(initial, 4, t, "periodic")->solve(case_of(initial, 0.009, 0.006), 1);
    return relative_error(u[-1].select(-1, 2), factor * initial.select(-1, 2));
  };
  EXPECT_LT(error(128), 0.01);
  EXPECT_GT(std::log2(error(64) / error(128)), 1.5);
}

// The map is smooth between its switches, and so small a change crosses none.
TEST(Compressible, TheTangentIsExactAndTheProxyOfSecondOrderBetweenSwitches) {
  for (const std::vector<int64_t>& cells : {std::vector<int64_t>{12}, {6, 5}}) {
    for (const char* boundary : {"periodic", "outflow"}) {
      RandomStream random = RandomStream(4).child(std::ssize(cells)).child(boundary);
      const Tensor initial = rough_gas(random.child("initial"), cells);
      const auto family = compressible(initial, 3, 0.1, boundary);
      const CaseInputs inputs = case_of(initial, 0.01, 0.02);
      const auto physics = family->pose(inputs);
      const Tensor u = family->solve(inputs, 1);
      const Tensor direction = random.normal(u.sizes());
      EXPECT_EQ(physics->energy(physics->defect(u)), 0);
      EXPECT_NEAR(taylor_order(*physics, u + 0.03 * direction, 1e-4), 2, 0.02);
      EXPECT_NEAR(proxy_order(*physics, u, direction, 3e-6), 2, 0.02);
    }
  }
}

TEST(Compressible, AnEmptyCellIsSteppedAndAWildFrameGivenUp) {
  const Tensor initial = rough_gas(RandomStream(5), {32});
  const auto family = compressible(initial, 3, 0.2, "periodic");
  const auto physics = family->pose(case_of(initial));
  Tensor w = family->solve(case_of(initial), 1);
  w[1][7][0] = -0.1;
  EXPECT_TRUE(std::isfinite(physics->energy(physics->defect(w))));
  const NewtonStep step = physics->newton_step(w);
  EXPECT_THAT(step.remark, HasSubstr("1 of the anchor's densities and pressures"));
  EXPECT_GT((w + step.delta).slice(-1, 0, 2).min().item<double>(), 0);

  w[1].select(-1, 1).mul_(1e12);
  EXPECT_TRUE(std::isnan(physics->energy(physics->defect(w))));
  EXPECT_THAT(solve_failure([&] { physics->correction(w); }), HasSubstr("medoid"));
}

}  // namespace
}  // namespace residua::compressible_test
