#include "solvers/reference/equilibrium.hpp"

#include <cmath>

#include "solvers/reference/refinement.hpp"

namespace residua::differences {
namespace {

/// Rows differ in scale by powers of the spacing, so the residual's norm is no test. Deuflhard's
/// damping does not depend on those scales, and backtracking can step back from where F is
/// undefined.
NewtonMethod damped(const DiscreteSystem& system) {
  if (system.is_linear()) return {};
  return {.searches = {SNESLINESEARCHNLEQERR, SNESLINESEARCHBT}};
}

std::optional<Tensor> first_guess(const Scheme& scheme, const BoxGrid& grid, MPI_Comm comm) {
  DifferenceSystem system(scheme, scheme.guess, grid, comm);
  Newton newton(system, damped(system));
  const double t = scheme.axes.front().min;
  auto guess = newton.solve(at::zeros({system.rows().size()}, at::kDouble), t);
  if (guess && std::isinf(sensitivity_at({t, *guess}, system, newton))) return std::nullopt;
  return guess;
}

}  // namespace

double sensitivity_at(const Instant& at, const DiscreteSystem& system, Newton& newton) {
  // r has no symmetry and solves no simple equation, so that it is orthogonal to no null vector.
  Tensor sum = at::full({}, 0.6, at::kDouble);
  for (double slope = 1; const int64_t extent : system.weights().sizes()) {
    sum =
        sum.unsqueeze(-1) + at::linspace(0, std::exchange(slope, 0.7 * slope), extent, at::kDouble);
  }
  const Tensor r = sum.reciprocal().view(-1);
  newton.linearise(at);
  const LinearSolution d = newton.solve_linearised(r / r.norm());
  // A solve that leaves a hundredth of its right-hand side has a singular matrix. Where a grid
  // crowds, rounding alone leaves more.
  const Tensor crowding = (8 * system.weights() / system.weights().max()).clamp_max(1).flatten();
  const auto left = (d.residual * crowding.square()).norm().item<double>();
  return left < 1e-2 ? d.x.norm().item<double>() : INFINITY;
}

bool is_defined_at(const Instant& at, DiscreteSystem& system) {
  int is_finite = std::isfinite(system.residual(at).norm().item<double>());
  if (MPI_Comm comm = system.rows().comm(); comm != MPI_COMM_SELF) {
    MPI_Allreduce(MPI_IN_PLACE, &is_finite, 1, MPI_INT, MPI_LAND, comm);
  }
  return is_finite != 0;
}

Equilibrium find_equilibrium(const Scheme& scheme, const BoxGrid& grid, const Tensor& hint,
                             const SolveLabel& label, MPI_Comm comm) {
  const bool marches = scheme.unknowns.marches;
  const double t = scheme.axes.front().min;
  DifferenceSystem system(scheme, marches ? scheme.start : scheme.rules, grid, comm);
  Newton newton(system, damped(system));

  std::optional<Equilibrium> found;
  bool is_defined = false;
  bool is_singular = true;  // At each solution, or else each guess, so far.
  const auto attempt = [&](const Tensor& guess) {
    if (found || !is_defined_at({t, guess}, system)) return;
    is_defined = true;
    const std::optional<Tensor> w = newton.solve(guess, t);
    const double sensitivity = sensitivity_at({t, w.value_or(guess)}, system, newton);
    if (std::isinf(sensitivity)) return;
    is_singular = false;
    if (w) found = {*w, sensitivity};
  };

  const Tensor zero = at::zeros({system.rows().size()}, at::kDouble);
  if (system.is_linear()) {
    attempt(zero);
  } else {
    if (hint.defined()) attempt(system.from_points(hint));
    if (const auto guess = found ? std::nullopt : first_guess(scheme, grid, comm)) attempt(*guess);
    attempt(zero);
    attempt(zero + 1);
  }
  if (found) return *found;

  const std::string where = "on " + label.resolution + (marches ? " at the first time" : "");
  if (is_defined && is_singular) throw undetermined("their matrix is singular " + where, label);
  Stop stop{.solver = label.solver,
            .reason = "Newton's method found no solution " + where,
            .residual = NAN,
            .remedy = "check that the problem has one, or raise `" + label.key + "`"};
  if (!is_defined) {
    stop.reason = "an equation or a condition is not a finite number at some node " + where;
    stop.remedy = "give its limit there, with where(a < b, p, q)";
  }
  throw SolveFailure(stop);
}

}  // namespace residua::differences
