#include "solvers/reference/difference_solver.hpp"
#include "solvers/reference/spectral_solver.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

// Each has a smooth w without symmetry, from which tests manufacture forcing and side data.
constexpr const char* rod = R"toml(
fields = ["u"]
domain = { t = [0.5, 1], x = [0, 1] }
define.w = "exp(sin(3*x - 2*t))"
equations.pde = "u_t - u_xx - (w_t - w_xx)"
initial.u = "w"
boundary = [{ sides = ["x_min", "x_max"], residual = "u - w" }]
exact.u = "w"
reference.grid = [4, 24]
)toml";

constexpr const char* line = R"toml(
fields = ["u"]
domain.x = [0, 1]
define.w = "exp(sin(3*x))"
equations.pde = "u_xx - w_xx"
boundary = [{ sides = ["x_min", "x_max"], residual = "u - w" }]
exact.u = "w"
reference.grid = [24]
)toml";

constexpr const char* plate = R"toml(
fields = ["u"]
domain = { x = [0, 1], y = [-0.5, 0.25] }
define.w = "exp(sin(2*x - 3*y))"
equations.pde = "u_xx + u_yy - (w_xx + w_yy)"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - w" }]
exact.u = "w"
reference.grid = [12, 14]
)toml";

ConvergedSolution solved(const Problem& problem, const ReferenceSettings& settings) {
  return DifferenceSolver(problem).solve(settings, MPI_COMM_SELF, ignore_progress);
}

/// The error falls by about sixteen when the cells are doubled.
void expect_fourth_order(const char* base, const std::string& changes, int64_t cells = 32) {
  const Problem problem = problem_of(base, changes);
  const auto error = [&](int64_t count) {
    return error_of(problem, DifferenceSolver(problem).solve_once(count, {.tolerance = 1e-9},
                                                                  MPI_COMM_SELF, ignore_progress));
  };
  const double coarse = error(cells);
  const double fine = error(2 * cells);
  EXPECT_GT(std::log2(coarse / fine), 3.6) << coarse << " to " << fine << changes;
  EXPECT_LT(fine, 1e-3) << changes;
}

/// The solver accepts an answer, and its estimate bounds that answer's error.
void expect_honest(const char* base, const std::string& changes) {
  const Problem problem = problem_of(base, changes);
  const auto [solution, estimate, listed, elements] =
      solved(problem, DifferenceSolver(problem).default_settings());
  EXPECT_LE(estimate, 1e-5) << changes;
  EXPECT_LT(error_of(problem, solution), estimate) << changes;
}

/// The message of the NotCovered or the SolveFailure, whichever `Refusal` is.
template <class Refusal>
std::string refusal(const char* base, const std::string& changes,
                    const ReferenceSettings& settings = {.size = 32, .refinements = 2}) {
  try {
    solved(problem_of(base, changes), settings);
  } catch (const Refusal& thrown) {
    return thrown.what();
  }
  return "no refusal";
}

TEST(DifferenceOrder, NonlinearDiffusionWithMovingAndRadiatingSides) {
  expect_fourth_order(rod, R"toml(
equations.pde = "u_t - diff((1 + x*t + u^2)*u_x, x) - (w_t - diff((1 + x*t + w^2)*w_x, x))"
boundary = [{ sides = ["x_min"], residual = "u - w" },
            { sides = ["x_max"], residual = "u_x + u^4 - (w_x + w^4)" }])toml");
}

TEST(DifferenceOrder, WaveWithNeumannOrAbsorbingEnds) {
  const std::string wave = R"toml(
equations.pde = "u_tt - 4/9*u_xx"
initial.u_t = "-2/3*u_x"
)toml";
  expect_fourth_order(
      rod, wave + R"(boundary = [{ sides = ["x_min", "x_max"], residual = "u_x - w_x" }])");
  expect_fourth_order(rod, wave + R"toml(
boundary = [{ sides = ["x_min"], residual = "u - w" },
            { sides = ["x_max"], residual = "u_t + 2/3*u_x" }])toml");
}

TEST(DifferenceOrder, AdvectionFromOneSide) {
  expect_fourth_order(rod, R"toml(
equations.pde = "u_t - (1 + x)*u_x - (w_t - (1 + x)*w_x)"
boundary = [{ sides = ["x_max"], residual = "u - w" }])toml");
}

TEST(DifferenceOrder, ThirdAndFourthDerivativesInTime) {
  expect_fourth_order(rod, R"toml(
equations.pde = "u_t + u*u_x + 0.1*u_xxx - (w_t + w*w_x + 0.1*w_xxx)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u - w" },
            { sides = ["x_max"], residual = "u_x - w_x" }])toml",
                      48);
  expect_fourth_order(rod, R"toml(
equations.pde = "u_tt + 0.01*u_xxxx - (w_tt + 0.01*w_xxxx)"
initial.u_t = "w_t"
boundary = [{ sides = ["x_min", "x_max"], residual = "u - w" },
            { sides = ["x_min", "x_max"], residual = "u_x - w_x" }])toml");
}

TEST(DifferenceOrder, SystemWithAFieldThatHasNoTimeDerivative) {
  expect_fourth_order(rod, R"toml(
fields = ["v", "u"]
define.z = "cos(2*x + t)"
equations.pde = "u_t + v*u_x - u_xx - (w_t + z*w_x - w_xx)"
equations.potential = "v_xx - u^2 - (z_xx - w^2)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x - w_x" },
            { sides = ["x_min"], residual = "v - z" },
            { sides = ["x_max"], residual = "v_x + u - z_x - w" }]
exact.v = "z")toml",
                      96);
}

TEST(DifferenceOrder, TwoPointProblems) {
  expect_fourth_order(line, "equations.pde = 'diff(u*u_x, x) - log(u) - diff(w*w_x, x) + log(w)'");
  expect_fourth_order(line, R"toml(
equations.pde = "u_xxxx - w_xxxx"
boundary = [{ sides = ["x_min"], residual = "u - w" },
            { sides = ["x_min"], residual = "u_x - w_x" },
            { sides = ["x_max"], residual = "u_xx - w_xx" },
            { sides = ["x_max"], residual = "u_xxx - w_xxx" }])toml",
                      64);
  expect_fourth_order(line, R"toml(
fields = ["u", "v"]
equations = { pde = "v_x - w_xx", slope = "u_x - v" }
exact.v = "w_x")toml");
  expect_fourth_order(line, R"toml(
boundary = [{ sides = ["x_min"], residual = "u - w" },
            { sides = ["x_min"], residual = "u_x - w_x" }])toml");
}

TEST(DifferenceOrder, PlateWithMixedDerivativesAndEveryKindOfSide) {
  expect_fourth_order(plate, R"toml(
equations.pde = "u_xx + u_xy + (1 + x)*u_yy - u^3 - (w_xx + w_xy + (1 + x)*w_yy - w^3)"
boundary = [{ sides = ["x_min"], residual = "u - w" },
            { sides = ["x_max"], residual = "u_x + 2*u - w_x - 2*w" },
            { sides = ["y_min", "y_max"], residual = "u_y - w_y" }])toml");
}

TEST(DifferenceOrder, ElasticPlateWithCoupledTractions) {
  expect_fourth_order(plate, R"toml(
fields = ["u", "v"]
define.z = "cos(x + 2*y)"
define.xx = "3*(u_x - w_x) + v_y - z_y"
define.yy = "u_x - w_x + 3*(v_y - z_y)"
define.xy = "u_y - w_y + v_x - z_x"
equations = { pde = "xy_x + yy_y", other = "xx_x + xy_y" }
boundary = [{ sides = ["x_min"], residual = "v - z" }, { sides = ["x_min"], residual = "u - w" },
            { sides = ["x_max", "y_min", "y_max"], residual = "xy" },
            { sides = ["x_max"], residual = "xx" }, { sides = ["y_min", "y_max"], residual = "yy" }]
exact.v = "z")toml");
}

TEST(DifferenceOrder, PeriodicAxisBesideAWalledOne) {
  expect_fourth_order(plate, R"toml(
domain = { y = [0, "2*pi/3"], periodic = ["y"] }
boundary = [{ sides = ["x_min", "x_max"], residual = "u - w" }])toml");
  expect_fourth_order(plate, R"toml(
domain = { t = [0, 0.1], x = [0, "pi"], periodic = ["x"] }
define.w = "sin(2*x - t)*exp(y)"
equations.pde = "u_t + u_x - u_xx - u_yy - (w_t + w_x - w_xx - w_yy)"
initial.u = "w"
boundary = [{ sides = ["y_min", "y_max"], residual = "u_y - u" }]
reference.grid = [3, 12, 14])toml",
                      16);
}

TEST(DifferenceOrder, TimeAsAnAxisOfTheMesh) {
  expect_fourth_order(plate, R"toml(
domain.x = [0, "pi"]
domain.periodic = ["x"]
equations.pde = "u_x - u_yy - (w_x - w_yy)"
boundary = [{ sides = ["y_min", "y_max"], residual = "u - w" }])toml");
  constexpr const char* terminal = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, 1] }
define.w = "exp(sin(3*x - 2*t))"
equations.pde = "u_t + 0.1*u_xx - (w_t + 0.1*w_xx)"
boundary = [{ sides = ["x_min", "x_max", "t_max"], residual = "u - w" }]
exact.u = "w"
reference.grid = [12, 14]
)toml";
  expect_fourth_order(terminal, "");
}

TEST(Differences, EstimateSeesTheErrorInTimeWhenTheGridSetsTheStep) {
  // Sound in a pipe, for five periods. Without damping, the walls would also make it blow up.
  expect_honest(rod, R"toml(
fields = ["u", "v"]
domain.t = [0, 10]
equations = { pde = "u_t + v_x", other = "v_t + u_x" }
initial = { u = "sin(pi*x)", v = 0 }
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
exact = { u = "sin(pi*x)*cos(pi*t)", v = "-cos(pi*x)*sin(pi*t)" }
reference.grid = [101, 33])toml");
}

TEST(Differences, RefinesUntilALayerIsResolved) {
  expect_honest(line, R"toml(
define.w = "-tanh((x - 1)/0.01)"
equations.pde = "u*u_x - 0.005*u_xx"
reference.grid = [1001])toml");
}

TEST(Differences, ReportsTheInitialStateAsWrittenWhereTheSidesDisagree) {
  const Problem problem = problem_of(rod, R"toml(
domain.t = [0, 0.1]
equations.pde = "u_t - u_xx"
initial.u = 1
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }])toml");
  const auto [solution, estimate, listed, elements] = solved(problem, {});
  const std::vector<Tensor> axes = grid_coordinates(problem);
  const Tensor k = at::arange(1, 40, 2, at::kDouble).view({-1, 1, 1}) * M_PI;
  const Tensor series =
      (4 / k * (k * axes[1]).sin() * (-k * k * axes[0].view({-1, 1})).exp()).sum(0);
  series[0] = 1;
  EXPECT_LT(((solution.fields[0] - series).norm() / series.norm()).item<double>(), estimate);
}

TEST(Differences, StepsOverASideThatIsSwitchedOn) {
  expect_honest(rod, R"toml(
domain.x = [0, 8]
equations.pde = "u_t - u_xx"
initial.u = 0
boundary = [{ sides = ["x_min"], residual = "u - where(t < 0.55, 0, 1)" },
            { sides = ["x_max"], residual = "u" }]
exact.u = "where(t < 0.55, 0, 1 - erf(x/sqrt(4*abs(t - 0.55))))"
reference.grid = [4, 33])toml");
}

TEST(Differences, AgreesWithTheFourierSolverOnBurgersAndItsScores) {
  const Problem problem = problem_of(rod, R"toml(
domain = { t = [0, 1], x = [-1, 1] }
equations.pde = "u_t + u*u_x - 0.03*u_xx"
initial.u = "-sin(pi*x)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
score = { stress = "u^2/2 - 0.03*u_x" }
reference.grid = [6, 50])toml");
  const auto [solution, estimate, listed, elements] = solved(problem, {});
  const auto spectral =
      SpectralSolver::fourier(problem).solve({.tolerance = 1e-8}, ignore_progress);
  EXPECT_LT(relative_distance(solution, spectral.solution), estimate);
}

TEST(Differences, FindsBratusLowerBranchAndNothingBeyondTheFold) {
  const std::string walls = "\nboundary = [{ sides = [\"x_min\", \"x_max\"], residual = \"u\" }]";
  expect_honest(line, R"toml(
equations.pde = "u_xx + 8/cosh(1)^2*exp(u)"
exact.u = "2*log(cosh(1)/cosh(2*x - 1))")toml" +
                          walls);
  EXPECT_THAT(refusal<SolveFailure>(line, "equations.pde = 'u_xx + 3.6*exp(u)'" + walls),
              HasSubstr("Newton's method found no solution"));
}

TEST(Differences, FailsWhereTheSolutionIsFree) {
  const auto undetermined = HasSubstr("do not determine one solution");
  EXPECT_THAT(refusal<SolveFailure>(plate, R"toml(
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x - w_x" },
            { sides = ["y_min", "y_max"], residual = "u_y - w_y" }])toml"),
              undetermined);
  for (const std::string pde : {"u_xx", "u_xx - cos(pi*x)", "u_xx - 1", "diff(u_x + u_x^3, x)"}) {
    EXPECT_THAT(refusal<SolveFailure>(line, "equations.pde = '" + pde + R"toml('
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x" }])toml"),
                undetermined)
        << pde;
  }
  for (const std::string pde : {"u_xx + pi^2*u", "u_xx + 4*pi^2*u - x"}) {
    EXPECT_THAT(refusal<SolveFailure>(line, "equations.pde = '" + pde + R"toml('
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }])toml"),
                undetermined)
        << pde;
  }
}

TEST(Differences, FailsOnABlowUpASingularityAndTooFewSteps) {
  const std::string insulated = R"toml(
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x" }]
)toml";
  // u = 1 / (0.8 - t)
  EXPECT_THAT(refusal<SolveFailure>(rod, insulated + R"toml(
equations.pde = "u_t - u_xx - u^2"
initial.u = "1/0.3")toml"),
              AllOf(HasSubstr("blew up"), HasSubstr("t = 0.8")));
  EXPECT_THAT(refusal<SolveFailure>(line, "equations.pde = 'u_xx - 1/x'"),
              AllOf(HasSubstr("64 and 128 cells differ by"),
                    HasSubstr("order of convergence is 1.0"), HasSubstr("reference.tolerance")));
  EXPECT_THAT(refusal<SolveFailure>(rod, "", {.max_steps = 5}), HasSubstr("the steps ran out"));
  EXPECT_THAT(refusal<SolveFailure>(line, "equations.pde = 'u_xx - 1/(x - 0.5)'"),
              HasSubstr("not a finite number"));
}

TEST(Differences, SaysWhyAProblemIsNotCovered) {
  const auto expect = [](const char* base, const std::string& changes, const std::string& reason) {
    EXPECT_THAT(refusal<NotCovered>(base, changes), HasSubstr(reason));
  };
  const std::string left = "\nboundary = [{ sides = [\"x_min\"], residual = \"u - w\" }]";
  expect(rod, left, "need 2 side conditions along x, but have 1 on x_min and 0 on x_max");
  expect(rod, "equations.pde = 'u_t + u_x - nu*u_xx'\nparameters.nu = 0", "need 1 side condition");
  expect(rod, "equations.pde = 'u_t - u_x'" + left, "u flows in through x_max");
  expect(rod, R"(boundary = [{ sides = ["x_min"], residual = "u" },
                             { sides = ["x_min"], residual = "u_x" }])",
         "its share on each side");
  expect(rod, "fields = ['u', 'v']\nexact.v = 0", "more fields than equations");
  expect(rod, "equations.other = 'u_x'", "fewer fields than equations");
  expect(rod, "equations.pde = 'u_tt - u_xx'", "[initial] does not give u_t");
  expect(rod, "initial.u_t = 0", "`initial_u_t` holds u_t");
  expect(rod, "score.rate = 'u_t'", "[score] needs a time derivative");
  expect(plate, "domain.z = [0, 1]\nreference.grid = [3, 3, 3]", "three axes");
}

}  // namespace
}  // namespace residua
