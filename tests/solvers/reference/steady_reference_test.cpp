#include "solvers/reference/steady/steady_reference.hpp"

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "solvers/reference/steady/steady_newton.hpp"
#include "solvers/tangent/steady/refinement.hpp"
#include "solvers/tangent/steady/steady_physics.hpp"
#include "tests/solvers/reference/solving.hpp"

namespace residua {
namespace {

SteadyGrid nodes(int64_t nx, int64_t ny, double length_x = 1, double length_y = 1) {
  return {.layout = steady_layouts.front(), .points = {nx, ny}, .lengths = {length_x, length_y}};
}

struct Manufactured {
  SteadyEquation equation;
  Tensor u;
};

/// u = sin(k x) sin(l y) with a = exp(x - y), so that -div(a grad u) = a ((k^2 + l^2) u - u_x +
/// u_y).
Manufactured manufactured(const SteadyGrid& grid) {
  const Tensor x = grid.coordinates(0).unsqueeze(1);
  const Tensor y = grid.coordinates(1).unsqueeze(0);
  const double k = std::numbers::pi / grid.lengths[0];
  const double l = 2 * std::numbers::pi / grid.lengths[1];
  const Tensor a = (x - y).exp();
  const Tensor u = (k * x).sin() * (l * y).sin();
  const Tensor drift = l * (k * x).sin() * (l * y).cos() - k * (k * x).cos() * (l * y).sin();
  const Tensor f = a * ((k * k + l * l) * u + drift) + 1.5 * u + 20 * u.pow(3);
  return {.equation = {.grid = grid, .diffusion = a, .forcing = f, .lambda = 1.5, .gamma = 20},
          .u = u};
}

NewtonSolution from_zero(const SteadyEquation& equation) {
  return solve_by_newton(MPI_COMM_SELF, equation, at::zeros(equation.grid.points, at::kDouble));
}

TEST(SteadyReference, ConvergesToAManufacturedSolutionAtSecondOrderFromEveryLayout) {
  for (const SteadyLayout& layout : steady_layouts) {
    const auto [equation, u] =
        manufactured({.layout = layout, .points = {70, 90}, .lengths = {0.8, 1.3}});
    const std::vector<Tensor> both = steady_references(MPI_COMM_SELF, equation, {47, 95});
    EXPECT_NEAR(std::log2(relative_error(both[0], u) / relative_error(both[1], u)), 2, 0.05)
        << layout.name;
    EXPECT_LT(relative_error(both[1], u), 4e-4) << layout.name;
  }
}

TEST(SteadyReference, AgreesWithTheRankingsOwnSolverOnAnyGrid) {
  RandomStream random(11);
  for (int trial = 0; trial < 12; ++trial) {
    const auto extent = [&] { return 3 + static_cast<int64_t>(50 * random.uniform()); };
    const SteadyGrid grid = nodes(extent(), extent(), 0.2 + 3 * random.uniform(), 1);
    const SteadyEquation equation{.grid = grid,
                                  .diffusion = random.normal(grid.points).exp(),
                                  .forcing = 40 * random.normal(grid.points) + 60,
                                  .lambda = 2 * random.uniform(),
                                  .gamma = trial % 4 == 0 ? 0 : 10 * random.uniform()};
    EXPECT_LT(relative_error(from_zero(equation).field, SteadyPhysics(equation).solve()), 1e-10)
        << describe(grid.points);
  }
}

TEST(SteadyReference, MultigridTakesAsFewStepsOnFineOddAndStretchedGrids) {
  for (const SteadyGrid& grid : {nodes(33, 33), nodes(129, 129), nodes(102, 102),
                                 nodes(65, 65, 0.05, 1), nodes(65, 65, 1, 0.05)}) {
    SteadyEquation equation = manufactured(grid).equation;
    equation.gamma = 0;
    const NewtonSolution found = from_zero(equation);
    EXPECT_EQ(found.newton_steps, 1) << describe(grid.points);
    EXPECT_LE(found.linear_steps, 15) << describe(grid.points);
  }
}

TEST(SteadyReference, HalvesItsStepsWhereTheCubicDominatesAndSuitsAnyUnits) {
  for (const double size : {0.0, 1e-20, 1e9}) {
    SteadyEquation equation = manufactured(nodes(20, 20)).equation;
    equation.forcing = size * (equation.forcing.abs() + 1);
    const NewtonSolution found = from_zero(equation);
    const Tensor expected = SteadyPhysics(equation).solve();
    EXPECT_TRUE(found.field.allclose(expected, 1e-9, 0)) << size;
    // Whole steps overshoot by 1e5, and then lose only a third each time.
    EXPECT_LE(found.newton_steps, 20) << size;
  }
}

TEST(SteadyReference, AnOverflowIsAFailure) {
  SteadyEquation equation = manufactured(nodes(12, 12)).equation;
  equation.forcing *= 1e200;
  EXPECT_THROW(from_zero(equation), SolveFailure);
}

TEST(Spline, ReproducesBicubicsAndConvergesAtFourthOrder) {
  const auto error = [](const SteadyGrid& from, const auto& function) {
    const SteadyGrid to{.layout = steady_layouts[1], .points = {211, 190}, .lengths = {1, 1}};
    const auto on = [&](const SteadyGrid& grid) {
      return function(grid.coordinates(0).unsqueeze(1), grid.coordinates(1).unsqueeze(0));
    };
    return relative_error(spline_field(on(from), from, to), on(to));
  };
  const auto bicubic = [](const Tensor& x, const Tensor& y) { return (x - 2 * y + x * y).pow(3); };
  const auto wave = [](const Tensor& x, const Tensor& y) { return (2 * x - y).exp(); };
  for (const int64_t n : {4, 5, 6, 17}) EXPECT_LT(error(nodes(n, n + 1), bicubic), 1e-13) << n;
  EXPECT_NEAR(std::log2(error(nodes(17, 17), wave) / error(nodes(33, 33), wave)), 4, 0.15);
}

// Piecewise cubics through four points pass the test above too, but have kinks.
TEST(Spline, HasAContinuousSecondDerivative) {
  const Tensor field = RandomStream(12).normal({9, 3});
  const auto roughness = [&](int64_t factor) {
    const Tensor fine = spline_field(field, nodes(9, 3), nodes(8 * factor + 1, 3));
    return fine.diff(3, 0).abs().max().item<double>() * std::pow(factor, 3);
  };
  EXPECT_NEAR(roughness(40) / roughness(10), 1, 1e-6);
}

}  // namespace
}  // namespace residua
