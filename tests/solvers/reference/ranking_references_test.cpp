// The integrators behind the ranking's references, against PETSc's TS, with which they share no
// scheme: it is adaptive, partly implicit, and has no dealiasing.

#include <numbers>

#include "solvers/reference/spectral_solver.hpp"
#include "solvers/tangent/family.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

/// Shape: [frames, points, fields].
Tensor by_petsc(const char* problem, int64_t modes) {
  const ConvergedSolution found = SpectralSolver::fourier(problem_of(problem, ""))
                                      .solve({.size = modes, .tolerance = 1e-8}, ignore_progress);
  return at::stack(found.solution.fields, -1);
}

Tensor by_family(const Value& given, at::IntArrayRef prediction, const CaseInputs& inputs,
                 int64_t refinement) {
  const Settings attributes(given);
  return physics_kind(attributes).make(attributes, prediction)->solve(inputs, refinement);
}

Tensor angles(int64_t n) { return at::arange(n, at::kDouble) * (2 * std::numbers::pi / n); }

Tensor number(double value) { return at::scalar_tensor(value, at::kDouble); }

TEST(RankingReferences, BurgersAgreesWithPetscOnASteepFront) {
  const Tensor expected = by_petsc(R"toml(
fields = ["u"]
domain = { t = [0, 0.5], x = [0, 1], periodic = ["x"] }
equations.pde = "u_t + u*u_x - 0.006*u_xx"
initial.u = "0.9*sin(2*pi*x) + 0.4*cos(6*pi*x)"
reference = { grid = [17, 384], repeat_ends = false }
)toml",
                                   1024);
  const Tensor x = angles(128);
  const CaseInputs inputs = {{"initial", 0.9 * x.sin() + 0.4 * (3 * x).cos()},
                             {"viscosity", number(0.006)}};
  const Value attributes = Value::Table{{"physics", "burgers"},
                                        {"length", 1},
                                        {"duration", 0.5},
                                        {"substeps", 32},
                                        {"task_points", 384}};
  const auto error = [&](int64_t refinement) {
    return relative_error(by_family(attributes, {17, 128}, inputs, refinement)[-1],
                          expected[-1].squeeze(-1));
  };
  EXPECT_LT(error(2), 1e-6);
  EXPECT_LT(error(4), 5e-8);
}

TEST(RankingReferences, SineGordonAgreesWithPetscAtSecondOrder) {
  const Tensor expected = by_petsc(R"toml(
fields = ["u", "v"]
domain = { t = [0, 2], x = [0, "2*pi"], periodic = ["x"] }
equations = { speed = "u_t - v", force = "v_t - 1.21*u_xx + 2*sin(u)" }
initial = { u = "2*sin(x) + cos(4*x)", v = "0.5*sin(3*x)" }
reference = { grid = [21, 96], repeat_ends = false }
)toml",
                                   192);
  const Tensor x = angles(48);
  const CaseInputs inputs = {
      {"initial", at::stack({2 * x.sin() + (4 * x).cos(), 0.5 * (3 * x).sin()}, -1)},
      {"wave_speed", number(1.1)},
      {"mu", number(2)}};
  const Value attributes = Value::Table{{"physics", "sine_gordon"},
                                        {"length", 2 * std::numbers::pi},
                                        {"duration", 2},
                                        {"substeps", 40},
                                        {"task_points", 96}};
  const auto error = [&](int64_t refinement) {
    return relative_error(by_family(attributes, {21, 48, 2}, inputs, refinement)[-1], expected[-1]);
  };
  EXPECT_NEAR(error(2) / error(4), 4, 0.05);
  EXPECT_LT(error(4), 1e-5);
}

}  // namespace
}  // namespace residua
