// Interfaces, point loads, narrow sources and shocks, each against its exact solution.

#include "solvers/reference/difference_solver.hpp"
#include "solvers/reference/spectral_solver.hpp"
#include "solvers/reference/volume_solver.hpp"
#include "tests/solvers/solving.hpp"

namespace residua::rough_data_test {
namespace {

constexpr const char* rod = R"toml(
fields = ["u"]
domain.x = [0, 1]
boundary = [{ sides = ["x_min", "x_max"], residual = "u - U" }]
exact.u = "U"
reference.grid = [41]
)toml";

SampledSolution by_differences(const Problem& problem) {
  const DifferenceSolver solver(problem);
  return solver.solve(solver.default_settings(), MPI_COMM_SELF, ignore_progress).solution;
}

void expect_exact(const std::string& changes, double bound = 1e-5) {
  const Problem problem = problem_of(rod, changes);
  EXPECT_LT(error_of(problem, by_differences(problem)), bound) << changes;
}

TEST(Interfaces, KeepTheFluxContinuous) {
  // k u_x = cos(x) in three layers.
  expect_exact(R"toml(
define.k = "where(abs(x - 0.4) < 0.13, 1e-3, 2)"
define.s = "sin(min(max(x, 0.27), 0.53)) - sin(0.27)"
define.U = "s/1e-3 + (sin(x) - s)/2"
equations.pde = "diff(k*u_x, x) + sin(x)")toml");
  // A nonlinear flux, behind a factor that jumps too.
  expect_exact(R"toml(
define.U = "sqrt(1 + where(x < 0.3, x, 0.3 + (x - 0.3)/5))"
equations.pde = "where(x < 0.3, 7, 1)*diff(where(x < 0.3, 1, 5)*u*u_x, x)")toml");
  // A sign that is written with a root.
  expect_exact(R"toml(
define.U = "(x - 0.37)*where(x < 0.37, 10, 1)"
equations.pde = "diff((5.5 + 4.5*(x - 0.37)/sqrt((x - 0.37)^2))*u_x, x)")toml");
  // The flux as a field of its own.
  expect_exact(R"toml(
fields = ["u", "q"]
define.U = "(x - 0.37)*where(x < 0.37, 10, 1)"
exact.q = -10
equations = { law = "q + where(x < 0.37, 1, 10)*u_x", balance = "q_x" })toml");
  // Outside `diff`, a coefficient leaves the slope continuous.
  expect_exact(R"toml(
define.U = "where(x < 0.5, 1, 0.25)*(x - 0.5)^2 + x"
equations.pde = "where(x < 0.5, 1, 4)*u_xx - 2")toml");
}

TEST(Interfaces, AStepInsideDiffIsAPointLoad) {
  expect_exact(R"toml(
define.U = "-abs(x - 0.3)/2"
equations.pde = "u_xx + diff(where(x < 0.3, 0, 1), x)")toml");
  // A cantilever that is twice as stiff on its first quarter, with a unit load at its middle.
  expect_exact(R"toml(
define.soft = "min(x, 0.5)"
define.stiff = "min(x, 0.25)"
define.a = "0.5*x*soft - (x + 0.5)*soft^2/2 + soft^3/3"
define.b = "0.5*x*stiff - (x + 0.5)*stiff^2/2 + stiff^3/3"
define.U = "b/2 - a"
equations.pde = "diff(where(x < 0.25, 2, 1)*u_xx, x, x) - diff(where(x < 0.5, 1, 0), x)"
boundary = [{ sides = "x_min", residual = "u" }, { sides = "x_min", residual = "u_x" },
            { sides = "x_max", residual = "u_xx" }, { sides = "x_max", residual = "u_xxx" }])toml");
}

TEST(Interfaces, CrossInAPlaneAndLieInABox) {
  expect_exact(R"toml(
domain.y = [0, 1]
define.k = "where(x < 0.4, 1, 8)*where(y < 0.7, 3, 1)"
define.U = "(1 + sin(3*(x - 0.4))/where(x < 0.4, 1, 8))*(1 + sin(2*(y - 0.7))/where(y < 0.7, 3, 1))"
equations.pde = "diff(k*u_x, x) + diff(k*u_y, y) - k*(U_xx + U_yy)"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - U" }]
reference.grid = [12, 14])toml");
  expect_exact(R"toml(
domain = { y = [0, 1], z = [0, 1] }
define.k = "where(x < 0.5, 1, 10)"
define.U = "where(x < 0.5, 20*x, 9 + 2*x)/11"
equations.pde = "diff(k*u_x, x) + diff(k*u_y, y) + diff(k*u_z, z)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u - x" },
            { sides = ["y_min", "y_max"], residual = "u_y" }, { sides = ["z_min", "z_max"], residual = "u_z" }]
reference.grid = [9, 3, 3])toml");
}

TEST(Interfaces, ARingConservesItsHeatAndAWaveIsPartlyReflected) {
  const Problem ring = problem_of(rod, R"toml(
domain = { t = [0, 1], periodic = "x" }
define = { k = "where(x < 0.5, 0.01, 0.1)", U = 0 }
equations.pde = "u_t - diff(k*u_x, x)"
initial.u = "sin(2*pi*x)"
boundary = []
reference.grid = [3, 2001])toml");
  EXPECT_THROW(SpectralSolver::fourier(ring), NotCovered);
  EXPECT_NEAR(at::trapezoid(by_differences(ring).fields[0][-1], 1.0 / 2000).item<double>(), 0,
              2e-6);
  // From a speed of 1 into one of 2, a third of the wave comes back and two thirds go on.
  expect_exact(R"toml(
domain.t = [0, 0.5]
define.U = "where(x < 0.5, sin(9*(t - x + 0.5)) - sin(9*(t + x - 0.5))/3, 2/3*sin(9*(t - (x - 0.5)/2)))"
equations.pde = "u_tt - diff(where(x < 0.5, 1, 4)*u_x, x)"
initial = { u = "U", u_t = "U_t" }
reference.grid = [5, 41])toml");
}

TEST(Interfaces, AnInitialStepSpreads) {
  expect_exact(R"toml(
domain.t = [0, 0.01]
define.U = "erf((x - 0.37)/sqrt(4*t + 1e-30))"
equations.pde = "u_t - u_xx"
initial.u = "sign(x - 0.37)"
reference.grid = [5, 41])toml");
}

TEST(Interfaces, AreRefusedWhereTheGridCannotFollowThem) {
  const auto refusal = [](const std::string& changes) -> std::string {
    try {
      const DifferenceSolver solver(problem_of(rod, "define.U = 'x'\n" + changes));
    } catch (const NotCovered& gap) {
      return gap.what();
    }
    return "covered";
  };
  const std::string disk = R"toml(
domain.y = [0, 1]
define.r = "(x - 0.3)^2 + (y - 0.6)^2"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - U" }]
reference.grid = [5, 5]
equations.pde = "diff(k*u_x, x) + diff(k*u_y, y)"
)toml";
  EXPECT_THAT(refusal(disk + "define.k = 'where(r < 1e-6, 9, 1)'"), HasSubstr("jumps along x"));
  EXPECT_EQ(refusal(disk + "define.k = '1 + max(0.1 - r, 0)'"), "covered");
  EXPECT_THAT(refusal("equations.pde = 'diff(where(u < 273, 1, 2)*u_x, x)'"),
              HasSubstr("at a value of a field"));
  EXPECT_EQ(refusal("equations.pde = 'diff((1 + max(u, 0))*u_x, x)'"), "covered");
}

TEST(Interfaces, NoDerivativeOfAJumpIsDropped) {
  const std::string step = "define = { U = 'x', k = 'where(x < 0.37, 1, 10)' }\n";
  for (const char* changes :
       {"equations.pde = 'k*u_xx + k_x*u_x'", "equations.pde = 'sinh(diff(k*u_x, x))'",
        "equations.pde = 'u_xx + k_x*k_x'", "equations.pde = 'u_xx + k_x^2'",
        R"toml(
equations.pde = "u_t - u_xx"
initial.u = "k_x"
domain.t = [0, 1]
reference.grid = [3, 3])toml"}) {
    EXPECT_THAT([&] { DifferenceSolver(problem_of(rod, step + changes)); },
                testing::ThrowsMessage<NotCovered>(HasSubstr("no plain term")))
        << changes;
  }
}

TEST(NarrowData, WhatNoGridResolvesIsNeverAccepted) {
  const std::string plate = R"toml(
domain.y = [0, 1]
define.U = 0
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u" }]
reference.grid = [5, 5]
)toml";
  for (const std::string& changes : std::vector<std::string>{
           plate + "equations.pde = 'u_xx + u_yy + where(abs(x - y - 0.103) < 1e-4, 5e3, 0)'",
           plate + "equations.pde = 'u_xx + u_yy + where((x - y - 0.103)^2 < 1e-8, 5e3, 0)'",
           "define.U = 'x'\nequations.pde = 'diff((5.5 + 4.5*tanh((x - 0.37)/1e-14))*u_x, x)'",
           "define.U = 'x'\nequations.pde = 'u_xx + exp(-(sin(3000*x + 1)/1e-3)^2)'"}) {
    EXPECT_THAT([&] { by_differences(problem_of(rod, changes)); },
                testing::ThrowsMessage<SolveFailure>(HasSubstr("resolve the data")))
        << changes;
  }
}

TEST(NarrowData, IsFoundBesideAFieldAndNotAliased) {
  expect_exact(R"toml(
define.s = "(x - 0.37)/3e-4"
define.U = "-(x - 0.37)*erf(s)/2 - 3e-4*exp(-s^2)/(2*sqrt(pi))"
fields = ["u", "v"]
exact.v = 1
equations = { pde = "u_xx + exp(-s^2)*exp(1 - 1/v)/(3e-4*sqrt(pi))", other = "v - 1" }
boundary = [{ sides = ["x_min", "x_max"], residual = "u - x*(-0.315) - (1 - x)*(-0.185)" }])toml");
  expect_exact(R"toml(
define.U = "-x^2/2 - cos(256*pi*x)/(256*pi)^2"
equations.pde = "u_xx + 2*sin(128*pi*x)^2"
boundary = [{ sides = ["x_min", "x_max"], residual = "u + x/2 + 1/(256*pi)^2" }])toml");
}

TEST(NarrowData, ASourceOrASteepCoefficientIsResolved) {
  for (const std::string width : {"1e-2", "5e-4", "1e-6"}) {
    expect_exact("parameters.w = " + width + R"toml(
define.s = "(x - 0.3)/w"
define.U = "-(x - 0.3)*erf(s)/2 - w*exp(-s^2)/(2*sqrt(pi))"
equations.pde = "u_xx + exp(-s^2)/(w*sqrt(pi))")toml");
  }
  expect_exact(R"toml(
define.s = "(x - 0.5)/1e-4"
define.U = "0.55*x - 0.45e-4*(abs(s) + log(1 + exp(-2*abs(s))))"
equations.pde = "diff(u_x/(0.55 - 0.45*tanh(s)), x)")toml");
  expect_exact(R"toml(
define.U = "-where(abs(x - 0.3) < 1e-4, ((x - 0.3)^2 + 1e-8)/4e-4, abs(x - 0.3)/2)"
equations.pde = "u_xx + where(abs(x - 0.3) < 1e-4, 5e3, 0)")toml");
}

TEST(NarrowData, ABriefPulseIsNotSteppedOver) {
  for (const std::string pulse :
       {"exp(-((t - 0.505)/1e-4)^2)/(1e-4*sqrt(pi))", "where(abs(t - 0.505) < 1e-4, 5e3, 0)"}) {
    const Problem problem = problem_of(rod, "define.pulse = '" + pulse + R"toml('
domain.t = [0, 1]
define.U = "sin(pi*x)*exp(-0.01*pi^2*t)*(1 + where(t < 0.505, 0, exp(0.01*pi^2*0.505)))"
equations.pde = "u_t - 0.01*u_xx - sin(pi*x)*pulse"
initial.u = "sin(pi*x)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
reference.grid = [5, 9])toml");
    EXPECT_LT(error_of(problem, by_differences(problem)), 1e-5) << pulse;
    EXPECT_LT(
        error_of(problem,
                 SpectralSolver::fourier(problem).solve({.size = 16}, ignore_progress).solution),
        1e-5)
        << pulse;
  }
}

TEST(References, GiveUpWhenTheirTimeIsSpent) {
  const DifferenceSolver solver(problem_of(rod, "define.U = 'x'\nequations.pde = 'u_xx'"));
  EXPECT_THAT([&] { solver.solve({.seconds = 0}, MPI_COMM_SELF, ignore_progress); },
              testing::ThrowsMessage<SolveFailure>(HasSubstr("over its limit")));
}

constexpr const char* channel = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [-1, 1] }
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x" }]
reference.grid = [2, 400]
)toml";

/// The mean error at the last time.
double shock_error(const std::string& changes, int64_t cells) {
  const Problem problem = problem_of(channel, changes);
  const Tensor found = VolumeSolver(problem)
                           .solve({.size = cells, .tolerance = 1}, ignore_progress)
                           .solution.fields[0];
  return (found - on_grid(problem, problem.exact[0]))[-1].abs().mean().item<double>();
}

TEST(Shocks, ScalarLawsGetTheirEntropySolutions) {
  for (const char* problem :
       {"equations.pde = 'u_t + u*u_x'\ninitial.u = 'where(x < 0, 1, 0)'\nexact.u = 'where(x < "
        "t/2, 1, 0)'",
        // Standing still would be a weak solution too.
        "equations.pde = 'u_t + diff(u^2/2, x)'\ninitial.u = 'sign(x)/2'\nexact.u = 'min(max(x/(t "
        "+ 1e-9), -0.5), 0.5)'",
        // The same smooth solutions as the first, but another law, with another speed.
        "equations.pde = 'diff(u^2/2, t) + diff(u^3/3, x)'\ninitial.u = 'where(x < -0.8, 2, "
        "1)'\nexact.u = 'where(x < 14/9*t - 0.8, 2, 1)'",
        // A flux that is singular at zero.
        "equations.pde = 'u_t + u_x/u^2'\ninitial.u = 'where(x < 0, 1, 2)'\nexact.u = 'where(x < "
        "t/2, 1, 2)'",
        // A flux that is not convex gives a shock with a fan on its back.
        "equations.pde = 'u_t + u^2*u_x'\ninitial.u = 'where(x < -0.5, 1, -1)'\nexact.u = 'where(x "
        "+ 0.5 < t/4, 1, -sqrt(min(abs(x + 0.5)/(t + 1e-9), 1)))'"}) {
    EXPECT_LT(shock_error(problem, 256), 1e-2) << problem;
  }
}

TEST(Shocks, MoveAtTheirSpeedWhereTheConservedQuantityIsFarFromLinear) {
  const std::string changes = R"toml(
equations.pde = "diff(exp(u), t) + diff(exp(2*u), x)/100"
initial.u = "where(x < 0, 4, 0)"
exact.u = "where(x < (exp(4) + 1)/100*t, 4, 0)")toml";
  constexpr double jump = 4;
  EXPECT_LT(shock_error(changes, 256) / jump, 1e-2);

  const Problem problem = problem_of(channel, changes);
  const Tensor u = VolumeSolver(problem)
                       .solve({.size = 256, .tolerance = 1}, ignore_progress)
                       .solution.fields[0][-1];
  // Where a sharp jump would hold as much of exp(u), to within a quarter of a cell.
  const double place =
      at::trapezoid(u.expm1() / std::expm1(jump), grid_coordinates(problem)[1]).item<double>() - 1;
  EXPECT_NEAR(place, (std::exp(jump) + 1) / 100, 0.25 * 2 / 256);
}

TEST(Shocks, ADamBreakHasStokersPlateauAndKeepsItsWater) {
  const Problem problem = problem_of(channel, R"toml(
fields = ["h", "u"]
domain = { t = [0, 6], x = [0, 10] }
equations = { mass = "h_t + diff(h*u, x)", momentum = "diff(h*u, t) + diff(h*u^2 + 9.81*h^2/2, x)" }
initial = { h = "where(x < 5, 0.005, 0.001)", u = 0 }
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
reference.grid = [2, 1001])toml");
  const VolumeSolver solver(problem);
  EXPECT_TRUE(solver.has_jumps({.size = 512}, ignore_progress));
  const SampledSolution found =
      solver.solve({.size = 500, .tolerance = 1}, ignore_progress).solution;
  const Tensor h = found.fields[0][-1];
  EXPECT_NEAR(h[560].item<double>(), 0.00253936, 5e-6);
  EXPECT_NEAR(found.fields[1][-1][560].item<double>(), 0.127280, 3e-4);
  EXPECT_NEAR(0.01 * (h > 0.00177).sum().item<double>(), 6.260, 0.03);
  EXPECT_NEAR(at::trapezoid(h, 0.01).item<double>(), 0.03, 1e-12);
}

TEST(Shocks, AreToldFromSmoothWavesAndMayRunAcrossAPlane) {
  const auto has_jumps = [](const std::string& end) {
    const std::string wave =
        "domain.periodic = 'x'\nboundary = []\nequations.pde = 'u_t + u*u_x'\ninitial.u = "
        "'sin(pi*x)'\n";
    return VolumeSolver(problem_of(channel, wave + "domain.t = [0, " + end + "]"))
        .has_jumps({.size = 512}, ignore_progress);
  };
  EXPECT_FALSE(has_jumps("0.2"));
  EXPECT_TRUE(has_jumps("0.5"));
  EXPECT_LT(shock_error(R"toml(
domain = { t = [0, 0.5], y = [-1, 1] }
define.U = "where(x + y < t, 1, 0)"
equations.pde = "u_t + diff(u^2/2, x) + diff(u^2/2, y)"
initial.u = "U"
exact.u = "U"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - U" }]
reference.grid = [2, 40, 40])toml",
                        64),
            2e-2);
}

}  // namespace
}  // namespace residua::rough_data_test
