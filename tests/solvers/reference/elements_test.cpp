#include "solvers/discretization/elements/first_mesh.hpp"
#include "solvers/reference/element_solver.hpp"
#include "solvers/reference/element_states.hpp"
#include "tests/solvers/solving.hpp"

namespace residua::elements {
namespace {

// Each has a smooth solution without symmetry, from which its sources and side data follow.
constexpr const char* pierced_ellipse = R"toml(
fields = ["u"]
domain = { x = [-2, 2], y = [-2, 2], shape = "outer - hole" }
shapes.outer = { kind = "ellipse", center = [0, 0], radii = [1.8, 1.2], angle = 20 }
shapes.hole = { kind = "disk", center = [0.3, 0.1], radius = 0.5 }
define = { w = "exp(sin(x - 0.7*y))", k = "2 + x*y/2" }
equations.pde = "diff(k*(u_x - w_x), x) + diff(k*(u_y - w_y), y)"
boundary = [{ sides = ["hole"], residual = "u - w" },
            { sides = ["outer"], residual = "dn(u) + u - (dn(w) + w)" }]
exact.u = "w"
reference.grid = [21, 21]
)toml";

constexpr const char* stirred_disk = R"toml(
fields = ["u", "v", "p"]
domain = { x = [-1, 1], y = [-1, 1], shape = "cup" }
shapes.cup = { kind = "disk", center = [0, 0], radius = 1 }
define = { s = "sin(x + 0.3)*cos(1.5*y)", U = "s_y", V = "-s_x", P = "sin(x*y + x)" }
equations.along = "u*u_x + v*u_y + p_x - u_xx - u_yy - (U*U_x + V*U_y + P_x - U_xx - U_yy)"
equations.across = "u*v_x + v*v_y + p_y - v_xx - v_yy - (U*V_x + V*V_y + P_y - V_xx - V_yy)"
equations.mass = "u_x + v_y"
boundary = [{ sides = ["cup"], residual = "u - U" }, { sides = ["cup"], residual = "v - V" }]
exact = { u = "U", v = "V", p = "P" }
reference.grid = [21, 21]
)toml";

constexpr const char* warm_ball = R"toml(
fields = ["u"]
domain = { x = [-1, 1], y = [-1, 1], z = [-1, 1], shape = "drop" }
shapes.drop = { kind = "ball", center = [0, 0, 0], radius = 1 }
define.w = "exp(sin(x - 0.7*y + 0.4*z))"
equations.pde = "u_xx + u_yy + u_zz - (w_xx + w_yy + w_zz)"
boundary = [{ sides = ["drop"], residual = "dn(u) + u - (dn(w) + w)" }]
exact.u = "w"
reference.grid = [11, 11, 11]
)toml";

/// Of the first field at the nodes, relative to [exact].
double nodal_error(const WeakForm& form, const ElementMesh& mesh, int degree) {
  const ElementSpace space(form, mesh, degree);
  ElementSystem system(space, MPI_COMM_SELF);
  const Tensor found = space.nodal_values(steady_state(system, {}, {}, ignore_progress))[0];
  const Problem& problem = form.problem();
  const Tensor exact = Program({problem.exact[0]}, problem.parameters)(space.nodes().points, {})[0];
  return ((found - exact).norm() / exact.norm()).item<double>();
}

/// Halving the cells divides the error by about 2^(degree + 1).
void expect_optimal_order(const char* text, int degree, int64_t cells) {
  const WeakForm form(problem_of(text, ""));
  const ElementMesh coarse = first_mesh(form, cells);
  const ElementMesh fine = refined(coarse, at::ones({coarse.size()}, at::kBool)).mesh;
  const double ratio = nodal_error(form, coarse, degree) / nodal_error(form, fine, degree);
  EXPECT_GT(std::log2(ratio), degree + 0.5) << "degree " << degree;
}

/// The solver meets its tolerance, and its estimate is not far below the error.
void expect_right(const char* base, const std::string& changes) {
  const Problem problem = problem_of(base, changes);
  const ElementSolver solver(problem);
  const ReferenceSettings settings = solver.default_settings();
  const ConvergedSolution found = solver.solve(settings, 0, MPI_COMM_SELF, ignore_progress);
  const Tensor exact = Program({problem.exact[0]}, problem.parameters)(found.points, {})[0];
  const auto error = ((found.solution.fields[0] - exact).norm() / exact.norm()).item<double>();
  EXPECT_LT(error, settings.tolerance) << changes;
  EXPECT_LT(error, 2 * found.estimated_error + 1e-11) << changes;
}

TEST(Elements, ConvergeAtTheirOrderOnCurvedBoundaries) {
  for (const int degree : {1, 2, 3, 4}) expect_optimal_order(pierced_ellipse, degree, 10);
}

TEST(Elements, ConvergeAtTheirOrderForFlow) {
  for (const int degree : {2, 3}) expect_optimal_order(stirred_disk, degree, 6);
}

TEST(Elements, ConvergeAtTheirOrderInABall) { expect_optimal_order(warm_ball, 2, 4); }

TEST(Elements, EstimateTheirError) {
  expect_right(pierced_ellipse, "");
  expect_right(pierced_ellipse, "equations.pde = 'u_xx + u_yy - u^3 - (w_xx + w_yy - w^3)'");
  expect_right(stirred_disk, "");
  expect_right(warm_ball, "");
}

TEST(Elements, StepInTime) {
  const std::string in_time = R"toml(
domain.t = [0, 0.5]
define.w = "exp(sin(x - 0.7*y + 2*t))"
reference.grid = [3, 21, 21]
initial.u = "w"
)toml";
  expect_right(pierced_ellipse,
               in_time + "equations.pde = 'u_t - u_xx - u_yy - (w_t - w_xx - w_yy)'");
  expect_right(pierced_ellipse, in_time + "initial.u_t = 'w_t'\n" +
                                    "equations.pde = 'u_tt - u_xx - u_yy - (w_tt - w_xx - w_yy)'");
}

// A disk of conductivity 10 in a uniform gradient, as in Maxwell's formula.
TEST(Elements, KeepTheFluxContinuousAcrossACurvedInterface) {
  expect_right(pierced_ellipse, R"toml(
domain.shape = "outer"
define.k = "where(inside(hole), 10, 1)"
define.w = "(x - 0.3)*where(inside(hole), 2/11, 1 - 9/11*0.25/((x - 0.3)^2 + (y - 0.1)^2))"
equations.pde = "diff(k*u_x, x) + diff(k*u_y, y)"
boundary = [{ sides = ["outer"], residual = "u - w" }]
)toml");
}

TEST(Elements, RefineTowardsAReentrantCorner) {
  expect_right(R"toml(
fields = ["u"]
domain = { x = [-1, 1], y = [-1, 1], shape = "box - notch" }
shapes.notch = { kind = "box", x = [-1, 0], y = [-1, 0] }
define.w = "(x^2 + y^2)^(1/3)*cos(2/3*atan2(y - x, x + y))"
equations.pde = "u_xx + u_yy"
boundary = [{ sides = ["box"], residual = "u - w" }, { sides = ["notch"], residual = "u" }]
exact.u = "w"
reference.grid = [41, 41]
)toml",
               "");
}

}  // namespace
}  // namespace residua::elements
