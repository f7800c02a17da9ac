#include "solvers/reference/cavity_solver.hpp"

#include "solvers/discretization/fourier/evolution.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

/// Kovasznay's flow behind a grid, which crosses every side. Its pressure has a mean of zero.
constexpr const char* wake = R"toml(
fields = ["u", "v", "p"]
domain = { x = [-0.5, 1], y = [-0.3, 0.6] }
parameters = { Re = 40, k = "Re/2 - sqrt(Re^2/4 + 4*pi^2)" }
reference.grid = [14, 11]
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - U" },
            { sides = ["x_min", "x_max", "y_min", "y_max"], residual = "2*(V - v)" }]
[define]
U = "1 - exp(k*x)*cos(2*pi*y)"
V = "k/(2*pi)*exp(k*x)*sin(2*pi*y)"
P = "(exp(2*k) - exp(-k))/(6*k) - exp(2*k*x)/2"
[equations]
mom_u = "u*u_x + v*u_y + p_x - (u_xx + u_yy)/Re"
mom_v = "u*v_x + v*v_y + p_y - (v_xx + v_yy)/Re"
div = "u_x + v_y"
[exact]
u = "U"
v = "V"
p = "P"
)toml";

ConvergedSolution solve(const Problem& problem, const ReferenceSettings& settings) {
  return CavitySolver(problem).solve(MPI_COMM_SELF, settings, ignore_progress);
}

/// The relative L2 error on all nodes but the four corners.
double error_off_corners(const Tensor& found, const Tensor& expected) {
  const Tensor gap = found - expected;
  for (const int i : {0, -1}) {
    for (const int j : {0, -1}) gap.select(-1, j).select(-1, i).zero_();
  }
  return (gap.norm() / expected.norm()).item<double>();
}

double error_off_corners(const Problem& problem, const SampledSolution& solution) {
  const auto exact = [&](int field) { return on_grid(problem, problem.exact[field]); };
  return error_off_corners(at::stack(solution.fields), at::stack({exact(0), exact(1), exact(2)}));
}

TEST(Cavity, EveryFieldConvergesAtSecondOrderOnOneGrid) {
  const Problem problem = problem_of(wake, "");
  const CavitySolver solver(problem);
  const SampledSolution coarse = solver.solve_once(MPI_COMM_SELF, 24, ignore_progress);
  const SampledSolution fine = solver.solve_once(MPI_COMM_SELF, 48, ignore_progress);
  for (int field = 0; field < 3; ++field) {
    const Tensor exact = on_grid(problem, problem.exact[field]);
    const double gain =
        relative_error(coarse.fields[field], exact) / relative_error(fine.fields[field], exact);
    EXPECT_NEAR(std::log2(gain), 2, 0.15) << problem.fields[field];
  }
}

TEST(Cavity, ExtrapolationConvergesAtFourthOrderWithinItsEstimate) {
  const Problem problem = problem_of(wake, "");
  const auto [coarse, estimate, listed, elements] = solve(problem, {.size = 48, .tolerance = 1});
  const SampledSolution fine = solve(problem, {.size = 96, .tolerance = 1}).solution;
  EXPECT_LT(error_of(problem, coarse), estimate);
  EXPECT_NEAR(std::log2(error_off_corners(problem, coarse) / error_off_corners(problem, fine)), 4,
              0.2);
  // The pressure in the corners themselves is of first order.
  const Tensor pressure = on_grid(problem, problem.exact[2]);
  EXPECT_GT(relative_error(coarse.fields[2], pressure) / relative_error(fine.fields[2], pressure),
            1.7);
}

TEST(Cavity, SolvesForcedFlowsWithDragAndScoresTheirDerivatives) {
  for (const char* inertia : {"0", "3"}) {
    const Problem problem = problem_of(wake, std::format(R"toml(
fields = ["p", "v", "u"]
parameters.rho = {}
define.U = "sin(x + 2*y)"
define.V = "1 - sin(x + 2*y)/2"
define.P = "(x - 0.25)*exp(y)"
define.f = "rho*(U*U_x + V*U_y) + 2*U + P_x - (U_xx + U_yy)"
define.g = "rho*(U*V_x + V*V_y) + 2*V + P_y - (V_xx + V_yy)"
equations.mom_u = "rho*(u*u_x + v*u_y) + 2*u + p_x - (u_xx + u_yy) - f"
equations.mom_v = "g + (v_xx + v_yy) - p_y - 2*v - rho*(diff(u*v, x) + diff(v^2, y))"
score.s = "v_x - u_y + u_xx")toml",
                                                         inertia));
    const auto [solution, estimate, listed, elements] =
        solve(problem, {.size = 64, .tolerance = 1});
    const Expression& u = problem.exact[2];
    const Expression score = problem.exact[1].along(0) - u.along(1) + u.along({2, 0});
    EXPECT_LT(error_off_corners(problem, solution), std::min(estimate, 1e-4)) << inertia;
    const Tensor expected = on_grid(problem, score);
    const Tensor coarse = solve(problem, {.size = 32, .tolerance = 1}).solution.scores[0];
    const double error = error_off_corners(solution.scores[0], expected);
    EXPECT_LT(error, estimate) << inertia;
    EXPECT_NEAR(std::log2(error_off_corners(coarse, expected) / error), 4, 0.4) << inertia;
  }
}

TEST(Cavity, AFluidBetweenStillWallsRests) {
  const auto [solution, estimate, listed, elements] =
      solve(problem_of(wake, "define = { U = 0, V = 0 }"), {32});
  EXPECT_EQ(at::stack(solution.fields).count_nonzero().item<int64_t>(), 0);
  EXPECT_EQ(estimate, 0);
}

TEST(Cavity, AFailedSolveIsNeverAResult) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "16 and 32 cells differ by"},
      {"score.s = 'log(v)'", "finite fields and scores"},
      {"define = { U = 'sqrt(-1 - x^2)', V = 0 }", "even without inertia"},
      {"parameters.Re = 1e7\ndefine = { U = 'where(y < 0.6, 0, 1)', V = 0 }", "continuation"},
  };
  for (const auto& [changes, reason] : cases) {
    const ReferenceSettings small{.size = 32, .refinements = 0, .tolerance = 1e-8};
    EXPECT_THAT([&] { solve(problem_of(wake, changes), small); },
                testing::ThrowsMessage<SolveFailure>(HasSubstr(reason)))
        << changes;
  }
}

TEST(Cavity, SaysWhyItDoesNotCoverAProblem) {
  const auto beside_u = [](const std::string& more) {
    return "boundary = [{ sides = ['x_min', 'x_max', 'y_min', 'y_max'], residual = 'u' }, " + more +
           "]";
  };
  const std::pair<std::string, const char*> cases[] = {
      {"domain.t = [0, 1]\nreference.grid = [2, 2, 2]", "not steady"},
      {"domain.periodic = 'x'\nboundary = []", "periodic"},
      {"equations = { mom_u = 'p_x + u', mom_v = 'p_y + v' }", "no viscosity"},
      {"define = { U = 'x', V = 0 }", "net outflow of 1.35"},
      {beside_u("{ sides = 'x_min', residual = 'v' }"), "v has no condition at x_max"},
      {beside_u("{ sides = 'x_min', residual = 'u - 1' }"), "u has two conditions at x_min"},
      {beside_u("{ sides = 'x_min', residual = 'v_x' }"), "does not give one component"},
      {beside_u("{ sides = 'x_min', residual = 'v^2' }"), "does not give one component"},
      {beside_u("{ sides = 'x_min', residual = 'p' }"), "does not give one component"},
  };
  for (const auto& [changes, reason] : cases) {
    EXPECT_THAT([&] { CavitySolver(problem_of(wake, changes)); },
                testing::ThrowsMessage<NotCovered>(HasSubstr(reason)))
        << changes;
  }
}

}  // namespace
}  // namespace residua
