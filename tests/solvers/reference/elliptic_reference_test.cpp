#include "solvers/reference/elliptic_reference.hpp"

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "solvers/discretization/elliptic/elliptic_system.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

BoxGrid nodes(int64_t nx, int64_t ny, double length_x = 1, double length_y = 1) {
  return even_grid({nx, ny}, {length_x, length_y}, PointLayout::nodes);
}

struct Manufactured {
  SteadyEquation equation;
  Tensor u;
};

/// u = sin(k x) sin(l y) with a = exp(x - y), so that -div(a grad u) = a ((k^2 + l^2) u - u_x +
/// u_y).
Manufactured manufactured(const BoxGrid& grid) {
  const Tensor x = grid.lines[0].coordinates().unsqueeze(1);
  const Tensor y = grid.lines[1].coordinates().unsqueeze(0);
  const double k = std::numbers::pi / grid.lines[0].length();
  const double l = 2 * std::numbers::pi / grid.lines[1].length();
  const Tensor a = (x - y).exp();
  const Tensor u = (k * x).sin() * (l * y).sin();
  const Tensor drift = l * (k * x).sin() * (l * y).cos() - k * (k * x).cos() * (l * y).sin();
  const Tensor f = a * ((k * k + l * l) * u + drift) + 1.5 * u + 20 * u.pow(3);
  return {.equation = {.grid = grid, .diffusion = a, .forcing = f, .lambda = 1.5, .gamma = 20},
          .u = u};
}

TEST(SteadyReference, ConvergesToAManufacturedSolutionAtSecondOrderFromEveryLayout) {
  for (const PointLayout layout : {PointLayout::nodes, PointLayout::centres, PointLayout::open}) {
    SCOPED_TRACE(static_cast<int>(layout));
    const auto [equation, u] = manufactured(even_grid({70, 90}, {0.8, 1.3}, layout));
    const std::vector<Tensor> both = steady_references(equation, {47, 95});
    EXPECT_NEAR(std::log2(relative_error(both[0], u) / relative_error(both[1], u)), 2, 0.05);
    EXPECT_LT(relative_error(both[1], u), 4e-4);
  }
}

TEST(SteadyReference, TheStartDoesNotChangeTheAnswerOnAnyGrid) {
  RandomStream random(11);
  for (int trial = 0; trial < 12; ++trial) {
    const auto extent = [&] { return 3 + static_cast<int64_t>(50 * random.uniform()); };
    const BoxGrid grid = nodes(extent(), extent(), 0.2 + 3 * random.uniform(), 1);
    const SteadyEquation equation{.grid = grid,
                                  .diffusion = random.normal(grid.shape()).exp(),
                                  .forcing = 40 * random.normal(grid.shape()) + 60,
                                  .lambda = 2 * random.uniform(),
                                  .gamma = trial % 4 == 0 ? 0 : 10 * random.uniform()};
    const Tensor start = 5 * random.normal(grid.shape());
    EXPECT_LT(relative_error(solve_steady(equation, start), solve_steady(equation)), 1e-10)
        << grid.description();
  }
}

TEST(SteadyReference, ConvergesWhereTheCubicDominatesAndInAnyUnits) {
  for (const double size : {0.0, 1e-20, 1e9}) {
    SteadyEquation equation = manufactured(nodes(20, 20)).equation;
    equation.forcing = size * (equation.forcing.abs() + 1);
    const Tensor defect = EllipticSystem(equation).residual({.w = solve_steady(equation)});
    EXPECT_LE(defect.norm().item<double>(), 1e-11 * equation.forcing.norm().item<double>()) << size;
  }
}

TEST(SteadyReference, AnOverflowIsAFailure) {
  SteadyEquation equation = manufactured(nodes(12, 12)).equation;
  equation.forcing *= 1e200;
  EXPECT_THROW(solve_steady(equation), SolveFailure);
}

}  // namespace
}  // namespace residua
