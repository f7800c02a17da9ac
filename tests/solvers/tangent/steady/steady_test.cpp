#include <cmath>
#include <numbers>

#include "io/hdf5_reader.hpp"
#include "rank/baselines.hpp"
#include "rank/shared_response.hpp"
#include "solvers/discretization/elliptic/elliptic_solver.hpp"
#include "tests/solvers/runtime.hpp"
#include "tests/solvers/tangent/steady/dense_steady.hpp"

namespace residua {
namespace {

using Dense = DenseSteady<double>;
constexpr double pi = std::numbers::pi;

double magnitude(const Tensor& tensor) { return tensor.norm().item<double>(); }

/// Shapes: [nx, 1] and [1, ny].
std::pair<Tensor, Tensor> coordinates(const SteadySample& s) {
  const std::vector<AxisCoordinates> axes = s.family()->coordinates();
  return {axes[0].values.unsqueeze(1), axes[1].values.unsqueeze(0)};
}

/// Gives `s` a smooth medium, and the forcing whose solution this returns.
Tensor manufacture(SteadySample& s) {
  const auto [x, y] = coordinates(s);
  const double k = pi / s.length_x;
  const double l = 2 * pi / s.length_y;
  Tensor u = (k * x).sin() * (l * y).sin();
  s.a = (0.7 * x - 0.4 * y).exp();
  const Tensor drift =
      0.7 * k * (k * x).cos() * (l * y).sin() - 0.4 * l * (k * x).sin() * (l * y).cos();
  s.f = s.a * ((k * k + l * l) * u - drift) + s.lambda * u + s.gamma * u.pow(3);
  return u;
}

TEST(Steady, AgreesWithDenseAlgebra) {
  for (const auto& [nx, ny] : {std::pair(3, 3), {3, 8}, {9, 3}, {6, 7}, {11, 10}}) {
    RandomStream random = RandomStream(1).child(nx).child(ny);
    for (const SteadySample& s : steady_samples(random.child("case"), nx, ny)) {
      SCOPED_TRACE(s.name());
      const auto field = [&](const Dense::Vector& v) {
        return at::tensor(v, at::kDouble).view({s.nx, s.ny});
      };
      const Dense dense(s);
      const auto physics = s.pose();
      const Tensor w = random.normal({nx, ny});
      const Dense::Vector listed = Dense::listed(w);
      EXPECT_LT(relative_error(physics->weights(), field(dense.weights)), 1e-15);
      EXPECT_LT(relative_error(physics->defect(w), field(dense.defect(listed))), 1e-13);
      EXPECT_LT(relative_error(w + physics->correction(w), field(dense.newton_step(listed))),
                1e-10);
      const Tensor u = s.solve();
      EXPECT_LT(relative_error(u, field(dense.newton_step(Dense::listed(u)))), 1e-10);

      const Dense::Vector inner = dense.without_walls(listed);
      const Dense::Vector r = dense.defect(inner);
      const auto estimates = physics->estimates(w.unsqueeze(0));
      for (const auto& [name, share] :
           {std::pair("variational_common", 0.0), {"variational_adapted", 0.75}}) {
        const double expected = dense.weights[ny + 1] * Dense::dot(r, dense.solve(share, inner, r));
        EXPECT_NEAR(estimates.at(name).item<double>(), expected, 1e-11 * expected);
      }
    }
  }
}

TEST(Steady, TheEnergyAddsTheStoredWallsToTheInterior) {
  // Ones on a 4 x 5 grid over [0, 2] x [0, 3]. An omitted wall counts as zero.
  const std::map<std::string, double> expected = {
      {"nodes", 2 * 3 * (2.0 / 3) * (3.0 / 4) + 2 * (2 + 3)},
      {"cell_centred", 2 * 3},
      {"omit_far_boundary", 3 * 4 * 0.5 * 0.6 + 3.5 * 0.5 + 4.5 * 0.6}};
  for (SteadySample s : steady_samples(RandomStream(2), 4, 5)) {
    s.length_x = 2;
    s.length_y = 3;
    EXPECT_NEAR(s.pose()->energy(at::ones_like(s.a)), expected.at(s.grid), 1e-13);
  }
}

// F(w + e delta) = (1 - e) F(w) + O(e^2) holds only if delta comes from the exact Jacobian.
TEST(Steady, TheCorrectionPassesATaylorTest) {
  RandomStream random(3);
  for (const SteadySample& s : steady_samples(random.child("case"), 19, 14)) {
    const auto physics = s.pose();
    const Tensor w = s.solve() + 0.5 * random.normal({s.nx, s.ny});
    const Tensor delta = physics->correction(w);
    const auto remainder = [&](double e) {
      return magnitude(physics->defect(w + e * delta) - (1 - e) * physics->defect(w));
    };
    EXPECT_NEAR(std::log10(remainder(1e-2) / remainder(1e-3)), 2, 0.01) << s.name();
    EXPECT_NEAR(std::log10(remainder(1e-3) / remainder(1e-4)), 2, 0.01) << s.name();
  }
}

TEST(Steady, TheProxyErrorIsQuadraticInTheAnchorError) {
  RandomStream random(4);
  for (const SteadySample& s : steady_samples(random.child("case"), 17, 22)) {
    const auto physics = s.pose();
    const Tensor u = s.solve();
    const Tensor direction = random.normal({s.nx, s.ny});
    const auto error = [&](double e) {
      const Tensor w = u + e * direction;
      return magnitude(w + physics->correction(w) - u);
    };
    EXPECT_NEAR(std::log10(error(1e-2) / error(1e-3)), 2, 0.02) << s.name();
  }
}

TEST(Steady, ConvergesToAManufacturedSolutionAtSecondOrder) {
  for (SteadySample s : steady_samples(RandomStream(5), 3, 3)) {
    const auto error = [&](int64_t n, int64_t refinement) {
      const int64_t wall = s.grid == "nodes" ? 1 : 0;
      s.nx = 3 * n + wall;
      s.ny = 4 * n + wall;
      const Tensor u = manufacture(s);
      return relative_error(s.solve(refinement), u);
    };
    // The diffusion that stands in for an omitted wall's adds a term that settles more slowly.
    const int64_t n = s.grid == "omit_far_boundary" ? 48 : 12;
    EXPECT_NEAR(std::log2(error(n, 1) / error(2 * n, 1)), 2, 0.1) << s.name();
    // A refined solve knows only the coarse data, and still is as good as one on the fine grid.
    if (s.average == "arithmetic") {
      EXPECT_NEAR(std::log2(error(12, 1) / error(12, 2)), 2, 0.15) << s.name();
      EXPECT_NEAR(std::log(error(12, 1) / error(12, 3)) / std::log(3), 2, 0.15) << s.name();
    }
  }
}

// A strip so long that its middle is one-dimensional: -(a u')' = 1 on [0, 1], with a jump at c. The
// flux is a u' = m - x, and m makes u(1) = 0.
TEST(Steady, HarmonicAveragesResolveALayeredMedium) {
  constexpr double contrast = 1e3;
  for (const char* grid : {"nodes", "cell_centred", "omit_far_boundary"}) {
    const auto error = [&](const char* average, int64_t n, int64_t refinement) {
      SteadySample s{.grid = grid, .average = average, .nx = n, .ny = 5, .length_y = 1e5};
      if (s.grid == "nodes") ++s.nx;
      const Tensor x = coordinates(s).first;
      const double c = s.grid == "cell_centred" ? 0.5 : 0.5 + 0.5 / n;  // On a face.
      s.a = (1 + (contrast - 1) * (x > c).to(at::kDouble)).expand({s.nx, s.ny});
      s.f = at::ones({s.nx, s.ny}, at::kDouble);
      const double m = (c * c + (1 - c * c) / contrast) / 2 / (c + (1 - c) / contrast);
      const Tensor u =
          at::where(x < c, m * x - x * x / 2, (m * (x - 1) - (x * x - 1) / 2) / contrast);
      return relative_error(s.solve(refinement).select(1, 2), u.squeeze(1));
    };
    SCOPED_TRACE(grid);
    EXPECT_NEAR(std::log2(error("harmonic", 64, 1) / error("harmonic", 128, 1)), 2, 0.1);
    EXPECT_NEAR(std::log2(error("arithmetic", 64, 1) / error("arithmetic", 128, 1)), 1, 0.15);
    EXPECT_NEAR(error("harmonic", 64, 1) / error("harmonic", 64, 3), 9, 1);
  }
}

TEST(Steady, ForcingOnTheWallsIsUnusedAlsoWhenRefined) {
  for (const SteadySample& s : steady_samples(RandomStream(6), 6, 7)) {
    if (s.grid == "cell_centred") continue;
    const Tensor before = s.solve(2);
    s.f.select(0, 0).fill_(1e9);
    s.f.select(1, 0).fill_(1e9);
    EXPECT_TRUE(s.solve(2).equal(before)) << s.name();
    EXPECT_TRUE(s.family()->truncate(s.pose()->lift(before)).equal(before));
  }
}

TEST(Steady, NewtonConvergesWhereTheCubicDominatesAndInAnyUnits) {
  for (SteadySample s : steady_samples(RandomStream(7), 12, 9)) {
    s.gamma = 1e12;
    const Tensor u = s.solve();
    EXPECT_LT(magnitude(s.pose()->defect(u)), 1e-9 * magnitude(s.f)) << s.name();
    s.f *= 1e-60;
    s.gamma *= 1e120;
    EXPECT_LT(relative_error(s.solve(), 1e-60 * u), 1e-9) << s.name();
    s.f *= 0;
    EXPECT_EQ(magnitude(s.solve()), 0);
  }
}

TEST(Steady, MultigridCopesWithAnySizeAndWithJumps) {
  const std::array layouts = {PointLayout::nodes, PointLayout::centres, PointLayout::open};
  for (const auto& [nx, ny] :
       {std::pair(34, 30), {130, 130}, {127, 61}, {421, 421}, {1009, 5}, {4, 997}}) {
    RandomStream random = RandomStream(8).child(nx);
    const Tensor x = at::linspace(0, 1, nx, at::kDouble).unsqueeze(1);
    const Tensor y = at::linspace(0, 1, ny, at::kDouble).unsqueeze(0);
    const Tensor islands = ((19 * x + 5 * y).sin() * (17 * y - 3 * x).cos() > 0.3).to(at::kDouble);
    const std::vector<std::tuple<const char*, Tensor, int64_t>> media = {
        {"smooth", (x - y).exp(), 10},
        {"islands", 1 + 1e6 * islands, 16},
        {"noise", (2 * random.normal({nx, ny})).exp(), 22}};
    for (const auto& [name, a, most] : media) {
      const SteadyEquation equation{.grid = even_grid({nx, ny}, {1, 1}, layouts[nx % 3]),
                                    .average = FaceAverage::harmonic,
                                    .diffusion = a,
                                    .forcing = a};
      const SteadyStencil<double> stencil(equation);
      const Tensor expected = without_ring(add_frame(equation.grid, random.normal({nx, ny})));
      const Tensor b = at::zeros_like(expected);
      for_unknowns(equation.grid, [&](int64_t p) {
        b.data_ptr<double>()[p] = stencil.diffusion(expected.const_data_ptr<double>(), p);
      });
      EllipticSolver solver(stencil, 0, expected);
      SCOPED_TRACE(std::format("{}, {} x {}", name, nx, ny));
      EXPECT_LT(relative_error(solver.solve(b), expected), 1e-6);
      EXPECT_LE(solver.iterations(), most);
    }
  }
}

TEST(Steady, SolvesAmongTinyIslandsThatStallMultigrid) {
  RandomStream random(10);
  for (SteadySample s : steady_samples(random.child("case"), 67, 60)) {
    s.a = 1 + 1e8 * (random.uniform({s.nx, s.ny}) < 0.5).to(at::kDouble);
    s.lambda = s.gamma = 0;
    s.f.zero_();
    // The solution is zero.
    const Tensor w = random.normal({s.nx, s.ny});
    EXPECT_LT(magnitude(w + s.pose()->correction(w)), 1e-7 * magnitude(w)) << s.name();
  }
}

TEST(Steady, WhatCannotBeSolvedFailsAndAWildStateComesLast) {
  SteadySample s = steady_samples(RandomStream(9), 20, 20)[0];
  const Tensor wild = 1e120 * s.f;
  EXPECT_THROW(s.pose()->correction(wild), SolveFailure);
  EXPECT_EQ(raw_residual(*s.pose(), wild.unsqueeze(0)).item<double>(), HUGE_VAL);
  for (const auto& [name, scores] : s.pose()->estimates(wild.unsqueeze(0))) {
    EXPECT_EQ(scores.item<double>(), HUGE_VAL) << name;
  }
  // Doubles cannot tell how an island of this contrast is tied to its surroundings.
  s.a.slice(0, 5, 15).slice(1, 5, 15) *= 1e30;
  EXPECT_THROW(s.pose()->correction(s.f), SolveFailure);
}

TEST(Steady, ReproducesTheTestLibrary) {
  const Hdf5Reader library("tests/data/reaction_diffusion.h5");
  const Hdf5Reader expected("tests/data/reaction_diffusion.expected.h5");
  const Settings attributes(library.attributes());
  const auto family = physics_kind(attributes).make(attributes, {34, 30});
  for (int64_t c = 0; c < 6; ++c) {
    CaseInputs inputs;
    for (const InputLayout& input : family->inputs()) {
      inputs[input.name] = library.read("inputs/" + input.name)[c];
    }
    std::vector<Tensor> candidates;
    for (const std::string& name : library.members("candidates")) {
      candidates.push_back(library.read("candidates/" + name)[c]);
    }
    const Tensor states = at::stack(candidates);
    const auto physics = family->pose(inputs);
    const Response response = shared_response(*physics, states, anchors[0]);
    std::map<std::string, Tensor> found = physics->estimates(states);
    found.insert({{"truth", family->solve(inputs, 1)},
                  {"raw_residual_energy", raw_residual(*physics, states)},
                  {"mean/proxy", response.proxy},
                  {"mean/scores", response.scores}});
    EXPECT_EQ(found.size(), 6);
    for (const auto& [name, values] : found) {
      EXPECT_LT(relative_error(values, expected.read(name)[c]), 1e-8) << name;
    }

    const GapBounds bounds = physics->certifier()->bound(response.proxy, states, 0);
    for (const auto& [name, values] : {std::pair("lower", bounds.lower),
                                       {"upper", bounds.upper},
                                       {"gap", bounds.gap},
                                       {"bound", bounds.bound},
                                       {"rho", at::scalar_tensor(bounds.rho, at::kDouble)}}) {
      const Tensor given = expected.read(std::string("mean/certificate/") + name)[c];
      EXPECT_LT(relative_error(values, given), 1e-6) << name;
    }
  }
}

}  // namespace
}  // namespace residua
