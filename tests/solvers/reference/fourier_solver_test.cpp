#include "solvers/reference/spectral_solver.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

constexpr const char* periodic = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
equations.pde = "u_t - u_xx"
initial.u = "sin(x)"
reference.grid = [6, 24]
)toml";

constexpr const char* walled = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, "pi"] }
equations.pde = "u_t - u_xx"
initial.u = "sin(x)"
boundary = [{ name = "walls", sides = ["x_min", "x_max"], residual = "u" }]
reference.grid = [6, 24]
)toml";

class Fourier : public testing::Test {
 protected:
  static void expect_exact(const char* base, const std::string& changes, int64_t modes = 32) {
    const Problem problem = problem_of(base, changes);
    const auto [solution, estimate, listed, elements] =
        SpectralSolver::fourier(problem).solve({.size = modes, .tolerance = 1e-6}, ignore_progress);
    EXPECT_LE(estimate, 1e-6) << changes;
    EXPECT_LT(error_of(problem, solution), std::max(2 * estimate, 1e-11)) << changes;
  }

  static std::string failure(const std::string& changes, const ReferenceSettings& settings) {
    try {
      SpectralSolver::fourier(problem_of(periodic, changes)).solve(settings, ignore_progress);
    } catch (const SolveFailure& stop) {
      return stop.what();
    }
    return "no failure";
  }
};

TEST_F(Fourier, SolvesANonlinearEquationWithVaryingCoefficientsAndForcing) {
  expect_exact(periodic, R"toml(
domain.t = [1, 2]
define.w = "exp(sin(x - t))/(1 + t)"
define.a = "0.1*(2 + cos(x))"
define.forcing = "2*w_t + w*w_x - diff(a*w_x, x) + 0.1*w_xxx + sin(w)"
equations.pde = "2*u_t + u*u_x - diff(a*u_x, x) + 0.1*u_xxx + sin(u) - forcing"
initial.u = "w"
exact.u = "w")toml");
}

TEST_F(Fourier, SolvesACoupledSystemWithAStiffOffDiagonalPart) {
  // The soliton of the nonlinear Schroedinger equation, in real and imaginary parts.
  expect_exact(periodic, R"toml(
fields = ["u", "v"]
domain.x = [-25, 25]
equations = { pde = "v_t - u_xx - 2*(u^2 + v^2)*u", other = "u_t + v_xx + 2*(u^2 + v^2)*v" }
initial = { v = 0, u = "1/cosh(x)" }
exact = { u = "cos(t)/cosh(x)", v = "sin(t)/cosh(x)" })toml");
}

TEST_F(Fourier, SolvesSecondOrderInTimeBetweenWalls) {
  expect_exact(walled, R"toml(
equations.pde = "u_tt + 2*u_t - 2.5*u_xx"
initial = { u = 0, u_t = "3*sin(2*x)" }
exact.u = "exp(-t)*sin(3*t)*sin(2*x)")toml");
}

TEST_F(Fourier, SolvesInTwoDimensionsWithWallsOnEitherAxis) {
  const std::string plane = R"toml(
domain.y = [0, "pi"]
reference.grid = [3, 8, 21]
equations.pde = "u_t - u_xx - u_yy + u^3 - (w_t - w_xx - w_yy + w^3)"
initial.u = "w"
exact.u = "w"
)toml";
  expect_exact(walled, plane + "domain.periodic = 'y'\ndefine.w = 'sin(x)*(1 + sin(2*y - t))'", 16);
  expect_exact(periodic, plane + R"toml(define.w = "sin(x - t)*sin(3*y)"
boundary = [{ sides = ["y_min", "y_max"], residual = "u" }])toml",
               16);
  expect_exact(walled, plane + R"toml(define.w = "sin(x)*sin(2*y)*cos(t)"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "2*u" }])toml",
               16);
}

TEST_F(Fourier, SolvesAnOdeAndAStateThatStartsAtZeroOrIsTiny) {
  expect_exact(R"toml(fields = ["y"]
domain.t = [0, 5]
equations.ode = "(1 + t)*y_t - y*(1 - y)"
initial.y = 0.5
exact.y = "(1 + t)/(2 + t)")toml",
               "");
  expect_exact(periodic, R"toml(equations.pde = "u_t - u_xx - 1e-9*sin(x)"
initial.u = 0
exact.u = "1e-9*(1 - exp(-t))*sin(x)")toml");
}

TEST_F(Fourier, RoundingCannotGrowAnEvenPartBetweenWalls) {
  // On the extended ring the mean would grow by exp(100), while the solution stands still.
  expect_exact(walled, R"toml(domain.t = [0, 100]
equations.pde = "u_t - u_xx - u"
exact.u = "sin(x)")toml");
}

TEST_F(Fourier, SamplesAGridThatOmitsTheRepeatedEnd) {
  expect_exact(periodic, "reference.repeat_ends = false\nexact.u = 'exp(-t)*sin(x)'");
}

TEST_F(Fourier, ScoresTakeSpectralDerivatives) {
  const Problem problem =
      problem_of(periodic, "score.flux = 'x*u_x'\nexact.u = 'x*exp(-t)*cos(x)'");
  const SampledSolution solution =
      SpectralSolver::fourier(problem).solve_once(8, {}, ignore_progress);
  EXPECT_LT(relative_error(solution.scores[0], on_grid(problem, problem.exact[0])), 1e-7);
}

TEST_F(Fourier, ConvergesAtFifthOrderInTime) {
  // No step is rejected at this tolerance, so the grid's times set the step.
  const auto error_with = [](int steps) {
    const Problem problem = problem_of(periodic, std::format(R"toml(
define.w = "sin(x - 2*t)"
equations.pde = "u_t - 0.1*u_xx + u*u_x - (w_t - 0.1*w_xx + w*w_x)"
exact.u = "w"
reference.grid = [{}, 24])toml",
                                                             steps + 1));
    return error_of(
        problem, SpectralSolver::fourier(problem).solve_once(8, {.tolerance = 1}, ignore_progress));
  };
  EXPECT_NEAR(std::log2(error_with(32) / error_with(64)), 5, 0.3);
}

TEST_F(Fourier, ConvergesGeometricallyInSpace) {
  // The Poisson kernel's coefficients fall by half per mode, so 16 more points gain 2^8.
  const Problem problem = problem_of(periodic, R"toml(
define.w = "1/(1.25 - cos(x - t))"
equations.pde = "u_t + u_x"
initial.u = "w"
exact.u = "w")toml");
  const auto error_with = [&](int modes) {
    return error_of(problem, SpectralSolver::fourier(problem).solve_once(
                                 modes, {.tolerance = 1e-11}, ignore_progress));
  };
  EXPECT_NEAR(std::log2(error_with(16) / error_with(32)), 8, 0.5);
}

TEST_F(Fourier, AFailedSolveIsNeverAResult) {
  const ReferenceSettings small{.size = 8, .refinements = 1};
  EXPECT_THAT(failure("equations.pde = 'u_t - u^2'\ninitial.u = 2", small),
              AllOf(HasSubstr("blew up"), HasSubstr("t = 0.5")));
  EXPECT_THAT(failure("equations.pde = 'u_t - sqrt(u)'", small), HasSubstr("undefined"));
  EXPECT_THAT(failure("initial.u = '1/x'", small), HasSubstr("undefined"));
  EXPECT_THAT(failure("initial.u = 'x'", small), HasSubstr("8 and 16 modes differ by"));
  EXPECT_THAT(failure("score.s = 'log(u)'", small), HasSubstr("finite fields and scores"));
  EXPECT_THAT(failure("", {.max_steps = 3}), HasSubstr("steps ran out"));
  // The backward heat equation amplifies rounding errors.
  EXPECT_NE(failure("equations.pde = 'u_t + u_xx'", {.size = 64, .refinements = 0}), "no failure");
}

TEST_F(Fourier, AnExceptionFromACallbackReachesTheCaller) {
  const Progress interrupt = [](double, std::string_view) { throw std::range_error("stop"); };
  EXPECT_THROW(SpectralSolver::fourier(problem_of(periodic, "")).solve({}, interrupt),
               std::range_error);
}

TEST_F(Fourier, SaysWhyItDoesNotCoverAProblem) {
  const std::pair<const char*, const char*> cases[] = {
      {"equations.pde = 'u_t + u_x - u_xx'", "does not keep it odd"},
      {"equations.pde = 'u_t - u_xx - u^2'", "does not keep it odd"},
      {"equations.pde = 'u_t - u_xx - 1'", "does not keep it odd"},
      {"equations.pde = 'u_t - u_xx - sin(x/2)'", "odd about x_max"},
      {"equations.pde = 'u_t - (1 + x)*u_xx'", "does not keep it odd"},
      {"equations.pde = 'u_t - u_xx - max(u - 5, 0)'", "does not keep it odd"},
      {"equations.pde = 'u_t + u_xxxx'", "above second order"},
      {"equations.pde = 'u_t^2 - u_xx'", "gives u_t explicitly"},
      {"equations.pde = 'u_t - u_tx'", "gives u_t explicitly"},
      {"equations.pde = 'u - u_xx'", "u has no time derivative"},
      {"equations.pde = 'u_tt - u_xx'", "does not give u_t"},
      {"parameters.m = 0\nequations.pde = 'm*u_t - u_xx'", "divides by zero"},
      {"equations.more = 'u_x'", "one equation per field"},
      {"initial.u_t = 0", "gives more"},
      {"initial.u = 'x'", "not zero at x_max"},
      {"score.s = 'u_t'", "[score] needs"},
      {"boundary = [{ sides = 'x_min', residual = 'u' }]", "no condition at x_max"},
      {"boundary = [{ sides = ['x_min', 'x_max'], residual = 'u_x' }]", "does not set"},
      {"boundary = [{ sides = ['x_min', 'x_max'], residual = 'u - t' }]", "does not set"},
      {"boundary = [{ sides = ['x_min', 'x_max', 't_max'], residual = 'u' }]", "does not set"},
  };
  for (const auto& [changes, reason] : cases) {
    EXPECT_THAT([&] { SpectralSolver::fourier(problem_of(walled, changes)); },
                testing::ThrowsMessage<NotCovered>(HasSubstr(reason)))
        << changes;
  }
}

}  // namespace
}  // namespace residua
