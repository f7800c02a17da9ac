#include <petscmat.h>

#include <algorithm>
#include <numeric>

#include "solvers/discretization/differences/assignment.hpp"
#include "solvers/discretization/differences/difference_system.hpp"
#include "tests/solvers/solving.hpp"

namespace residua::differences {
namespace {

TEST(DifferenceParts, StencilsAreExactForPolynomialsOfTheirOrder) {
  const GridLine line{.min = -0.3, .max = 1.95, .points = 10};
  for (int order = 0; order <= 4; ++order) {
    for (int node = 0; node < line.points; ++node) {
      const Stencil stencil = difference(line, node, order, Closure::full);
      ASSERT_GE(stencil.first, 0);
      ASSERT_LE(stencil.first + std::ssize(stencil.weights), line.points);
      for (int power = 0; power < order + 4; ++power) {
        double found = 0;
        for (int k = 0; k < std::ssize(stencil.weights); ++k) {
          found +=
              stencil.weights[k] * std::pow((stencil.first + k - node) * line.spacing(), power);
        }
        EXPECT_NEAR(found, power == order ? std::tgamma(order + 1) : 0, 1e-9)
            << order << ", " << node << ", " << power;
      }
    }
  }
}

TEST(DifferenceParts, AssignmentIsTheBestOfAllPermutations) {
  at::manual_seed(1);
  const auto below = [](int limit) { return at::randint(limit, {}).item<int>(); };
  int impossible = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const int columns = 1 + trial % 5;
    const int rows = 1 + below(columns);
    std::vector<std::optional<int>> table(rows * columns);
    for (auto& entry : table) {
      if (below(5) > 1) entry = below(6);
    }
    const Worth worth = [&](int row, int column) { return table[row * columns + column]; };
    const auto total = [&](const std::vector<int>& column_of) {
      int sum = 0;
      for (int row = 0; row < rows; ++row) sum += worth(row, column_of[row]).value_or(-100);
      return std::max(sum, -1);
    };
    std::vector<int> order(columns);
    std::iota(order.begin(), order.end(), 0);
    int best = total(order);
    while (std::ranges::next_permutation(order).found) best = std::max(best, total(order));

    const auto found = best_assignment(rows, columns, worth);
    EXPECT_EQ(found ? total(*found) : -1, best) << trial;
    impossible += best < 0;
  }
  EXPECT_GT(impossible, 0);
}

TEST(DifferenceParts, JacobianIsTheResidualsDerivative) {
  const Scheme scheme = make_scheme(problem_of(R"toml(
fields = ["u", "v", "c"]
domain = { t = [0, 1], x = [0, 1], y = [0, 2], periodic = ["y"] }
equations.wave = "(2 + sin(v))*u_tt + u_tx - diff((2 + u^2)*u_x, x) - u_yy + v*u_xy"
equations.potential = "v_xx + v_yy - exp(u*t) + x*c"
equations.transport = "c_t + (2 + tanh(u))*c_x + v*c_y"
initial = { u = 0, u_t = 0, c = 0 }
boundary = [{ sides = ["x_min"], residual = "u_x - u^3*t" }, { sides = ["x_min"], residual = "c - v" },
            { sides = ["x_max"], residual = "u_t*v + u_x" },
            { sides = ["x_min", "x_max"], residual = "v_x + v*u" }]
)toml",
                                               ""));
  DifferenceSystem system(scheme, scheme.rules,
                          grid_of_cells(std::span(scheme.axes).subspan(1), 8));
  EXPECT_FALSE(system.is_linear());

  at::manual_seed(2);
  const Tensor draws = at::randn({3, system.rows().size()}, at::kDouble);
  const Instant instant{0.4, draws[0], draws[1]};
  const Tensor direction = draws[2];
  const double shift = 30;
  const auto residual = [&](double step) {
    return system.residual(
        {instant.t, instant.w + step * direction, instant.rate + step * shift * direction});
  };
  const Tensor expected = (residual(1e-6) - residual(-1e-6)) / 2e-6;

  const Matrix jacobian = system.make_matrix();
  system.linearise(instant, shift, jacobian.get());
  EXPECT_LT(relative_error(system.rows().multiply(jacobian.get(), direction), expected), 1e-8);
}

}  // namespace
}  // namespace residua::differences
