#include "solvers/reference/differences/equilibrium.hpp"

#include <cmath>
#include <format>

#include "solvers/reference/differences/newton.hpp"

namespace residua::differences {
namespace {

std::optional<Vector> first_guess(const Scheme& scheme, const Mesh& mesh) {
  DiscreteEquations equations(scheme, scheme.guess, mesh);
  Newton newton(equations, scheme.axes.front().min);
  std::optional<Vector> guess = newton.solve_from(mesh.make_vector().get());
  if (guess && std::isinf(newton.sensitivity(guess->get()))) return std::nullopt;
  return guess;
}

SolveFailure failure(const std::string& reason, const std::string& remedy) {
  return SolveFailure(
      {.solver = "the reference solver", .reason = reason, .residual = NAN, .remedy = remedy});
}

}  // namespace

Equilibrium find_equilibrium(const Scheme& scheme, const Mesh& mesh, Vec hint) {
  const bool marches = scheme.unknowns.marches;
  DiscreteEquations equations(scheme, marches ? scheme.start : scheme.rules, mesh);
  Newton newton(equations, scheme.axes.front().min);

  std::optional<Equilibrium> found;
  bool is_defined = false;
  bool is_singular = true;  // At each solution, or else each guess, so far.
  const auto attempt = [&](Vec guess) {
    if (found || !newton.is_defined_at(guess)) return;
    is_defined = true;
    std::optional<Vector> w = newton.solve_from(guess);
    const double sensitivity = newton.sensitivity(w ? w->get() : guess);
    if (std::isinf(sensitivity)) return;
    is_singular = false;
    if (w) found.emplace(std::move(*w), sensitivity);
  };
  const Vector constant = mesh.make_vector();
  if (equations.is_linear()) {
    attempt(constant.get());
  } else {
    if (hint) attempt(hint);
    if (const auto guess = found ? std::nullopt : first_guess(scheme, mesh)) attempt(guess->get());
    attempt(constant.get());
    check(VecSet(constant.get(), 1));
    attempt(constant.get());
  }
  if (found) return std::move(*found);

  const std::string where =
      std::format("on {} cells{}", mesh.cells(), marches ? " at the first time" : "");
  if (!is_defined) {
    throw failure("an equation or a condition is not a finite number at some node " + where,
                  "give its limit there, with where(a < b, p, q)");
  }
  if (is_singular) throw undetermined("their matrix is singular " + where);
  throw failure("Newton's method found no solution " + where,
                "check that the problem has one, or raise `reference.cells`");
}

SolveFailure undetermined(const std::string& evidence) {
  return failure("the equations and conditions do not determine one solution: " + evidence,
                 "look for a free constant, as when every side gives only a derivative, or for a "
                 "resonance");
}

}  // namespace residua::differences
