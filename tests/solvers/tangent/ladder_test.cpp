#include "solvers/tangent/ladder.hpp"

#include <cmath>

#include "solvers/discretization/transfer.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// A scheme whose solution is zero, so that what it gives is its error: one entry from the grid,
/// with a term of higher order, and one from the steps. It is unstable below 2^level 16 steps.
Ladder model_ladder() {
  return {.weights = at::ones({2}, at::kDouble),
          .coarsest = -3,
          .finest = 6,
          .space_order = 2,
          .time_order = 4,
          .most_steps = 1 << 20,
          .iterates = false,
          .solve =
              [](Resolution at, const Tensor&, double) {
                const double h = std::ldexp(0.1, -at.level);
                const auto steps = static_cast<double>(at.steps);
                return at::tensor(
                    {h * h + h * h * h * h, steps * h < 1.6 ? NAN : std::pow(2 / steps, 4)},
                    at::kDouble);
              },
          .fewest_steps = [](int) { return 1; }};
}

Proxies ask(ProxySolver& solver, double wanted) {
  return solver.improve(
      {.cases = {0}, .wanted = {wanted}, .anchors = at::ones({1, 2}, at::kDouble)});
}

TEST(Ladder, EstimatesCoverTheErrorWithoutDwarfingIt) {
  const auto solver = climb({model_ladder()}, {}, {});
  double wanted = 1;
  for (int round = 0; round < 6; ++round) {
    const Proxies found = ask(*solver, wanted);
    ASSERT_EQ(found.status[0].failure, "");
    const double estimate =
        found.errors.norm(2, {2}).sum().item<double>() + found.status[0].undirected_error;
    const auto error = found.values.norm().item<double>();
    EXPECT_GT(estimate, error) << round;
    EXPECT_LT(estimate, 100 * error) << round;
    wanted = estimate / 4;
  }
  // Extrapolation has gone below the finest grid's own error, of 1.6e-4.
  EXPECT_LT(wanted, 1e-5);
}

TEST(Ladder, KeepsToAGridThatTheDataAreKnownToMatch) {
  const Proxies found = ask(*climb({model_ladder()}, {}, {.level = 1}), 1e-6);
  EXPECT_EQ(found.status[0].refinement, 2);
  EXPECT_NEAR(found.values[0][0].item<double>(), 0.00250625, 1e-12);
  EXPECT_LT(found.errors.norm().item<double>(), 1e-6);
}

TEST(Levels, SeeWhatAGridCannotHold) {
  const BoxGrid grid = even_grid({257}, {1}, PointLayout::nodes);
  const Tensor wave = (6 * grid.lines[0].coordinates()).sin();
  const int halvings = halvings_allowed(wave, grid);
  const auto lost = [&](int level) {
    const BoxGrid coarse = grid_at(grid, level);
    const Tensor back =
        transfer(transfer(wave, grid, coarse, 0, by_cubics), coarse, grid, 0, by_cubics);
    return (back - wave).abs().max().item<double>();
  };
  EXPECT_LT(lost(-halvings), 0.02);
  EXPECT_GT(lost(-halvings - 1), 0.02);

  const Tensor spiked = wave.clone();
  spiked[101] += 1;
  EXPECT_EQ(halvings_allowed(spiked, grid), 0);
  EXPECT_NEAR(
      std::abs(aliasing_of((wave > 0).to(at::kDouble).slice(0, 5), grid).sum().item<double>()),
      0.25, 1e-12);
}

TEST(Transfer, CellMeansKeepTheIntegralAndMakeNoExtremes) {
  const BoxGrid cells = even_grid({20}, {1}, PointLayout::centres);
  const Tensor x = cells.lines[0].coordinates();
  const Tensor step = x + (x > 0.4).to(at::kDouble);
  for (const int64_t points : {5, 7, 33, 80}) {
    const BoxGrid other = cells.with_shape({points});
    const Tensor moved = transfer(step, cells, other, 0, by_cell_means);
    EXPECT_NEAR(moved.mean().item<double>(), step.mean().item<double>(), 1e-14);
    EXPECT_TRUE(moved.clamp(step.min() - 1e-14, step.max() + 1e-14).equal(moved));
    const int64_t inner = 3 * points / 4;
    EXPECT_NEAR(moved[inner].item<double>(), other.lines[0].coordinates()[inner].item<double>() + 1,
                1e-13);
  }
}

}  // namespace
}  // namespace residua
