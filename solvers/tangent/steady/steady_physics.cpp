#include "solvers/tangent/steady/steady_physics.hpp"

#include <cmath>

#include "core/error.hpp"
#include "solvers/certificate/steady_certifier.hpp"
#include "solvers/tangent/steady/elliptic_solver.hpp"
#include "solvers/tangent/steady/sine_series.hpp"

namespace residua {
namespace {

double total(const Tensor& terms) { return terms.sum().item<double>(); }

/// The first t of 1, 1/2, 1/4, ... for which the convex energy E, with E' = F, falls enough along a
/// Newton step. Unlike |F|, its change can be evaluated without cancellation at any contrast:
///
///     E(u + t delta) - E(u) = (t - t^2/2) r'delta + gamma sum(t^3 u delta^3 + t^4 delta^4 / 4)
double step_length(const Tensor& u, const Tensor& r, const Tensor& delta, double gamma) {
  if (gamma == 0) return 1;
  const double slope = total(r * delta);
  const double cubic = gamma * total(u * delta.pow(3));
  const double quartic = gamma * total(delta.square().square()) / 4;
  double t = 1;
  while (t > 0 && !((1 - t / 2) * slope + t * t * (cubic + t * quartic) <= slope / 4)) t /= 2;
  return t;
}

}  // namespace

Tensor SteadyPhysics::lift(const Tensor& prediction) const {
  return resample_sines(prediction, equation_.grid.points);
}

Tensor SteadyPhysics::weights() const {
  const SteadyGrid& grid = equation_.grid;
  return grid.cell() * grid.unframe(at::outer(grid.shares(0), grid.shares(1)));
}

Tensor SteadyPhysics::residual(const Tensor& w) const {
  Tensor r = at::zeros_like(w);
  const double* in = w.const_data_ptr<double>();
  auto* out = r.data_ptr<double>();
  equation_.grid.for_unknowns([&](int64_t p) { out[p] = stencil_.defect(in, p); });
  return r;
}

Tensor SteadyPhysics::defect(const Tensor& state) const {
  const Tensor w = equation_.grid.frame(state);
  within_ring(w).copy_(within_ring(residual(w)));
  return equation_.grid.unframe(w);
}

double SteadyPhysics::energy(const Tensor& defect) const {
  const SteadyGrid& grid = equation_.grid;
  const Tensor squares = grid.frame(defect).square();
  double sum = grid.cell() * total(within_ring(squares));
  for (const int along : {0, 1}) {
    const Tensor walls = squares.select(1 - along, 0) + squares.select(1 - along, -1);
    sum += grid.spacing(along) * total(walls * grid.shares(along));
  }
  return sum;
}

Tensor SteadyPhysics::correction(const Tensor& state) const {
  // On the walls delta = -w. They enter F linearly, so the rest is a step from w without them.
  const Tensor framed = equation_.grid.frame(state);
  const Tensor w = without_ring(framed);
  // (A + diag(lambda + 3 gamma w^2)) delta = -F(w)
  const Tensor delta = EllipticSolver(stencil_, 3, w).solve(-residual(w));
  return equation_.grid.unframe(delta + (w - framed));
}

std::map<std::string, Tensor> SteadyPhysics::estimates(const Tensor& states) const {
  const SteadyGrid& grid = equation_.grid;
  EllipticSolver shared(stencil_, 0, grid.frame(at::zeros(grid.points, at::kDouble)));
  std::vector<double> common(states.size(0), HUGE_VAL);
  std::vector<double> adapted = common;
  for (int64_t i = 0; i < states.size(0); ++i) {
    const Tensor w = without_ring(grid.frame(states[i]));
    const Tensor r = residual(w);
    if (!std::isfinite(total(r.square()))) continue;
    const auto energy_by = [&](EllipticSolver& m) { return grid.cell() * total(r * m.solve(r)); };
    common[i] = adapted[i] = energy_by(shared);
    if (equation_.gamma == 0) continue;
    EllipticSolver own(stencil_, 0.75, w);
    adapted[i] = energy_by(own);
  }
  return {{std::string(variational_common), at::tensor(common, at::kDouble)},
          {std::string(variational_adapted), at::tensor(adapted, at::kDouble)}};
}

std::unique_ptr<Certifier> SteadyPhysics::certifier() const {
  return std::make_unique<SteadyCertifier>(equation_);
}

Tensor SteadyPhysics::solve() const {
  constexpr int64_t step_limit = 100;
  constexpr double residual_tolerance = 1e-11;
  // Rounding can floor the residual. After an update this small, the next would be its square.
  constexpr double update_tolerance = 1e-8;

  const SteadyGrid& grid = equation_.grid;
  Tensor u = grid.frame(at::zeros(grid.points, at::kDouble));
  Tensor r = residual(u);
  const double start = largest_entry(r);
  for (int64_t step = 0; step < step_limit; ++step) {
    const Tensor delta = EllipticSolver(stencil_, 3, u).solve(-r);
    u += step_length(u, r, delta, equation_.gamma) * delta;
    r = residual(u);
    if (largest_entry(r) <= residual_tolerance * start ||
        largest_entry(delta) <= update_tolerance * largest_entry(u)) {
      return grid.unframe(u);
    }
  }
  throw SolveFailure({.solver = "Newton's method",
                      .reason = "it has not converged",
                      .step = step_limit,
                      .residual = largest_entry(r) / start,
                      .remedy = "check the units of the forcing and of gamma"});
}

}  // namespace residua
