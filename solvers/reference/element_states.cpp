#include "solvers/reference/element_states.hpp"

#include <cmath>

#include "solvers/reference/equilibrium.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua::elements {
namespace {

SolveFailure no_state(ElementSystem& system, const Instant& tried, const SolveLabel& label) {
  const std::string where = "on " + label.resolution;
  Stop stop{.solver = label.solver,
            .reason = "Newton's method found no solution " + where,
            .residual = NAN,
            .remedy = "check that the problem has one, or raise `" + label.key + "`"};
  if (!differences::is_defined_at(tried, system)) {
    stop.reason = "an equation or a condition is not a finite number at some point " + where;
    stop.remedy = "give its limit there, with where(a < b, p, q)";
  } else if (system.is_linear()) {
    return undetermined("their matrix is singular " + where, label);
  }
  return SolveFailure(stop);
}

/// Each field at the mean of its boundary values, as a secant from 0 to 1 finds them.
Tensor boundary_means(ElementSystem& system) {
  const auto residual_at = [&](double value) {
    const Tensor w = at::full({system.rows().size()}, value, at::kDouble);
    const Tensor f = at::zeros_like(w);
    f.slice(0, system.rows().first(), system.rows().end()).copy_(system.residual({0, w}));
    return system.rows().share(f);
  };
  const Tensor at_zero = residual_at(0);
  const Tensor roots = (at_zero / (at_zero - residual_at(1))).nan_to_num(0, 0, 0);
  Tensor w = at::zeros_like(roots);
  for (int c = 0; c < std::ssize(system.space().form().components()); ++c) {
    const Tensor& unknowns = system.space().unknowns_of(c);
    const Tensor given = roots.take(unknowns).masked_select(system.is_essential().take(unknowns));
    if (given.numel() > 0) w.index_fill_(0, unknowns, given.mean());
  }
  return w;
}

std::optional<Tensor> by_continuation(ElementSystem& system, const Tensor& guess,
                                      const Progress& progress) {
  Newton newton(system, {.searches = {SNESLINESEARCHNLEQERR}, .most_steps = 12});
  const auto solve_at = [&](double scale, const Tensor& start) {
    progress(0, std::format("with {:.3g} times the diffusion", scale));
    system.scale_diffusion(scale);
    return newton.solve(start);
  };
  std::optional<Tensor> w;
  double scale = 1;
  while (!w && scale < 1e4) w = solve_at(scale *= 8, guess);
  for (double ratio = 2; w && scale > 1 && ratio > 1.02;) {
    const double next = std::max(scale / ratio, 1.0);
    const std::optional<Tensor> found = solve_at(next, *w);
    ratio = found ? std::pow(ratio, 1.2) : std::sqrt(scale / next);
    if (found) std::tie(w, scale) = std::pair(found, next);
  }
  system.scale_diffusion(1);
  return scale == 1 ? w : std::nullopt;
}

/// A tiny implicit step makes a state admissible, by an impulse if need be. Two more give the
/// pressure, and extrapolation leads back to the time t.
std::optional<Tensor> made_consistent(const ElementSystem& system, Newton& newton, double t,
                                      const Tensor& w) {
  const Axis& time = system.space().form().problem().axes.front();
  const double step = 1e-7 * (time.max - time.min);
  std::vector<Tensor> states = {w};
  for (int k = 1; k <= 3; ++k) {
    const auto next = newton.solve(states.back(), t + k * step, 1 / step, states.back());
    if (!next) return std::nullopt;
    states.push_back(*next);
  }
  return 3 * states[2] - 2 * states[3];
}

}  // namespace

Tensor steady_state(ElementSystem& system, const Tensor& hint, const SolveLabel& label,
                    const Progress& progress) {
  if (hint.defined()) {
    // From so near, one factorisation usually does.
    Newton simplified(system, {.most_steps = 12, .stage_tolerance = 1e-11});
    if (const auto w = simplified.solve(hint)) return *w;
  }
  const Tensor zero = at::zeros({system.rows().size()}, at::kDouble);
  std::vector<Tensor> guesses = {zero};
  NewtonMethod method{.most_steps = 5};
  if (!system.is_linear()) {
    // From rest, the first step is Stokes flow.
    guesses.insert(guesses.begin() + system.space().form().has_pressure(), boundary_means(system));
    guesses.push_back(zero + 1);
    if (hint.defined()) guesses.insert(guesses.begin(), hint);
    method = {.searches = {SNESLINESEARCHNLEQERR}, .most_steps = 25};
  }
  Newton newton(system, method);
  std::optional<Tensor> w;
  for (const Tensor& guess : guesses) {
    progress(0, "");
    if (!w && differences::is_defined_at({0, guess}, system)) w = newton.solve(guess);
    if (!w && &guess == &guesses.front() && !system.is_linear()) {
      w = by_continuation(system, guess, progress);
    }
  }
  if (!w) throw no_state(system, {0, guesses.back()}, label);
  if (std::isinf(differences::sensitivity_at({0, *w}, system, newton))) {
    throw undetermined("their matrix is singular on " + label.resolution, label);
  }
  return *w;
}

Tensor initial_state(ElementSystem& system, const SolveLabel& label) {
  const Axis& time = system.space().form().problem().axes.front();
  ElementSystem projection(system.space(), system.rows().comm(),
                           ElementSystem::Equations::initial_projection);
  const Tensor zero = at::zeros({system.rows().size()}, at::kDouble);
  std::optional<Tensor> w = Newton(projection, {.most_steps = 5}).solve(zero, time.min);
  if (!w) throw no_state(projection, {time.min, zero}, label);

  Newton newton(system, {.searches = {SNESLINESEARCHNONE, SNESLINESEARCHNLEQERR}});
  if (const auto consistent = made_consistent(system, newton, time.min, *w)) return *consistent;
  throw no_state(system, {time.min, *w}, label);
}

PressureRecovery::PressureRecovery(ElementSystem& system)
    : system_(system), newton_(system, {.most_steps = 12, .stage_tolerance = 1e-9}) {}

Tensor PressureRecovery::operator()(double t, const Tensor& w) {
  return made_consistent(system_, newton_, t, w).value_or(w);
}

}  // namespace residua::elements
