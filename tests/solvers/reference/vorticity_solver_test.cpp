#include "solvers/reference/spectral_solver.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

/// The Taylor-Green vortex, carried along by a uniform stream.
constexpr const char* vortex = R"toml(
fields = ["u", "v", "p"]
domain = { t = [0, 1], x = [0, "2*pi"], y = [0, "2*pi"], periodic = ["x", "y"] }
parameters.nu = 0.1
reference.grid = [5, 9, 12]
[define]
U = "0.7 + cos(x - 0.7*t)*sin(y + 0.4*t)*exp(-2*nu*t)"
V = "-0.4 - sin(x - 0.7*t)*cos(y + 0.4*t)*exp(-2*nu*t)"
P = "-(cos(2*(x - 0.7*t)) + cos(2*(y + 0.4*t)))*exp(-4*nu*t)/4"
[equations]
mom_u = "u_t + u*u_x + v*u_y + p_x - nu*(u_xx + u_yy)"
mom_v = "v_t + u*v_x + v*v_y + p_y - nu*(v_xx + v_yy)"
div = "u_x + v_y"
[initial]
u = "U"
v = "V"
[exact]
u = "U"
v = "V"
p = "P"
)toml";

/// Any flow is a solution under the force that it leaves over. This one's mean accelerates.
std::string forced(const std::string& stream) {
  return "define.psi = '" + stream + R"toml('
define.U = "psi_y + t^2"
define.V = "-psi_x + cos(t)"
define.P = "t*sin(x + 2*y)"
define.f = "U_t + U*U_x + V*U_y + 0.3*U + P_x - nu*(U_xx + U_yy)"
define.g = "V_t + U*V_x + V*V_y + 0.3*V + P_y - nu*(V_xx + V_yy)"
equations.mom_u = "u_t + u*u_x + v*u_y + 0.3*u + p_x - nu*(u_xx + u_yy) - f"
equations.mom_v = "v_t + u*v_x + v*v_y + 0.3*v + p_y - nu*(v_xx + v_yy) - g"
)toml";
}

void expect_exact(const std::string& changes) {
  const Problem problem = problem_of(vortex, changes);
  const auto [solution, estimate, listed, elements] =
      SpectralSolver::vorticity(problem).solve({.size = 32, .tolerance = 1e-6}, ignore_progress);
  EXPECT_LE(estimate, 1e-6) << changes;
  EXPECT_LT(error_of(problem, solution), std::max(2 * estimate, 1e-11)) << changes;
}

TEST(Vorticity, SolvesTheTaylorGreenVortexWithItsPressureAndMeanFlow) { expect_exact(""); }

TEST(Vorticity, SolvesAForcedFlowInAnOblongBox) {
  expect_exact(forced("sin(x - t)*cos(2*y) + cos(2*x + 2*y)") + "domain.y = [1, '1 + pi']");
}

TEST(Vorticity, ReadsTheFlowWhateverTheFormOfItsEquations) {
  // Another order, a density of 2, and the conservative form with the whole stress.
  expect_exact(R"toml(
fields = ["p", "v", "u"]
equations.mom_u = "-3*(v_y + u_x)"
equations.mom_v = "2*(u_t + diff(u^2, x) + diff(u*v, y)) + p_x - 2*nu*(2*u_xx + u_yy + v_xy)"
equations.div = "nu*(v_xx + u_xy + 2*v_yy) - p_y/2 - v_t - diff(u*v, x) - diff(v^2, y)"
exact.p = "2*P")toml");
}

TEST(Vorticity, ScoresTakeSpectralDerivatives) {
  const Problem problem = problem_of(vortex, "score.s = 'v_x - u_y + p_xy + p_x'");
  const std::vector<Expression>& exact = problem.exact;
  const Expression expected = exact[1].along(1) - exact[0].along(2) + exact[2].along(1);
  const SampledSolution solution =
      SpectralSolver::vorticity(problem).solve_once(8, {}, ignore_progress);
  EXPECT_LT(relative_error(solution.scores[0], on_grid(problem, expected)), 1e-7);
}

TEST(Vorticity, ConvergesAtFifthOrderInTime) {
  // No step is rejected at this tolerance, so the grid's times set the step.
  const auto error_with = [](int steps) {
    const Problem problem = problem_of(
        vortex, std::format("domain.t = [0, 4]\nreference.grid = [{}, 9, 9]", steps + 1));
    return error_of(problem, SpectralSolver::vorticity(problem).solve_once(8, {.tolerance = 1},
                                                                           ignore_progress));
  };
  EXPECT_NEAR(std::log2(error_with(32) / error_with(64)), 5, 0.3);
}

TEST(Vorticity, ConvergesFasterThanAnyPowerInSpace) {
  const Problem problem =
      problem_of(vortex, forced("0.3*exp(sin(x) + cos(y - t))") + "domain.t = [0, 0.2]");
  const auto error_with = [&](int modes) {
    return error_of(problem, SpectralSolver::vorticity(problem).solve_once(
                                 modes, {.tolerance = 1e-11}, ignore_progress));
  };
  const double middle = error_with(16);
  const double early_order = std::log2(error_with(8) / middle);
  EXPECT_GT(early_order, 3);
  EXPECT_GT(std::log2(middle / error_with(32)), 2 * early_order);
}

TEST(Vorticity, AWaveBeyondTheDealiasedOnesIsNotLost) {
  // The 2/3 rule leaves out this wave on 16 points, and its alias on 8.
  const Problem problem = problem_of(vortex, R"toml(
define = { psi = "cos(6*x + 3*y)*exp(-45*nu*t)", U = "1 + psi_y", V = "-2 - psi_x", P = 0 })toml");
  const ConvergedSolution found =
      SpectralSolver::vorticity(problem).solve({.size = 16}, ignore_progress);
  EXPECT_LT(error_of(problem, found.solution), 1e-5);
}

TEST(Vorticity, SaysWhyItDoesNotCoverAProblem) {
  const std::string advection = "equations.mom_v = 'v_t + u*v_x + v*v_y + ";
  const std::pair<std::string, const char*> cases[] = {
      {"equations.more = 'u_x'", "no incompressible flow in a plane"},
      {"equations.div = 'u_x + 2*v_y'", "has no divergence"},
      {"equations.div = 'u_x + v_y - sin(x)'", "has no divergence"},
      {advection + "p - nu*(v_xx + v_yy)'", "no equation holds p_y"},
      {advection + "p_y - 2*nu*(v_xx + v_yy)'", "`mom_v` is not"},
      {advection + "p_y - nu*(v_xx + v_yy) + u'", "`mom_v` is not"},
      {advection + "p_y - nu*(v_xx + v_yy) + max(v - 5, 0)'", "`mom_v` is not"},
      {advection + "p_y - nu*(1 + t)*(v_xx + v_yy)'", "`mom_v` is not"},
      {advection + "p_y - nu*(v_xx + v_yy) + 1/v'", "at rest"},
      {"domain.periodic = 'x'", "not periodic along both"},
      {"initial.u = 'sin(x)'", "initial velocity has a divergence"},
      {"initial.u = 'v'", "does not give u"},
      {"initial.p = 0", "besides the initial velocity"},
      {"score.s = 'u_t'", "[score] needs"},
  };
  for (const auto& [changes, reason] : cases) {
    EXPECT_THAT([&] { SpectralSolver::vorticity(problem_of(vortex, changes)); },
                testing::ThrowsMessage<NotCovered>(HasSubstr(reason)))
        << changes;
  }
}

}  // namespace
}  // namespace residua
