#include "solvers/discretization/elliptic/elliptic_system.hpp"

#include <algorithm>

namespace residua {

EllipticSystem::EllipticSystem(const SteadyEquation& equation, double tolerance)
    : DiscreteSystem(Partition(framed(equation.grid, 0) * framed(equation.grid, 1)),
                     equation.grid.weights()),
      stencil_(equation),
      gamma_(equation.gamma),
      tolerance_(tolerance),
      product_([this](ConstValues x, Values y) { solver_->multiply(x, y); }),
      inverse_([this](ConstValues b, Values x) {
        std::ranges::copy(b, x.begin());
        const Tensor load = as_framed(at::from_blob(x.data(), {std::ssize(x)}, at::kDouble));
        load.copy_(solver_->solve(load));
      }) {}

Tensor EllipticSystem::from_points(const Tensor& values) {
  return without_ring(add_frame(stencil_.grid(), values)).view(-1);
}

Tensor EllipticSystem::to_points(const Tensor& w) { return unframe(stencil_.grid(), as_framed(w)); }

Tensor EllipticSystem::residual(const Instant& at) {
  const PetscUnlock unlock;
  Tensor r = at::zeros_like(at.w);
  const double* in = at.w.const_data_ptr<double>();
  auto* out = r.data_ptr<double>();
  for_unknowns(stencil_.grid(), [&](int64_t p) { out[p] = stencil_.defect(in, p); });
  return r;
}

void EllipticSystem::linearise(const Instant& at, double /*shift*/, Mat /*matrix*/) {
  const PetscUnlock unlock;
  solver_.emplace(stencil_, 3, at.w, tolerance_);
}

void EllipticSystem::choose_solver(KSP krylov, Mat /*matrix*/) {
  check(KSPSetType(krylov, KSPPREONLY));
  use_shell_preconditioner(krylov, inverse_);
}

double EllipticSystem::step_length(const Tensor& u, const Tensor& delta) {
  if (gamma_ == 0) return 1;
  // Unlike |F|, the energy's change can be evaluated without cancellation at any contrast:
  // E(u + t delta) - E(u) = (t - t^2/2) F'delta + gamma sum(t^3 u delta^3 + t^4 delta^4 / 4)
  const Tensor squares = delta.square();
  const auto slope = residual({.w = u}).dot(delta).item<double>();
  const double cubic = gamma_ * (u * delta).dot(squares).item<double>();
  const double quartic = gamma_ * squares.dot(squares).item<double>() / 4;
  double t = 1;
  while (t > 0 && !((1 - t / 2) * slope + t * t * (cubic + t * quartic) <= slope / 4)) t /= 2;
  return t;
}

}  // namespace residua
