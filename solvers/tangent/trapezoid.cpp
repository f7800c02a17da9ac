#include "solvers/tangent/trapezoid.hpp"

#include "solvers/integrators/newton.hpp"

namespace residua {
namespace {

void require_solved(const LinearSolution& found, const Tensor& b, int64_t frame) {
  const auto wanted = b.norm().item<double>();
  const auto missed = found.residual.norm().item<double>();
  const double allowed = 100 * std::max(SemilinearSystem::relative_tolerance * wanted,
                                        SemilinearSystem::absolute_tolerance);
  if (found.reason > 0 && missed <= allowed) return;
  throw SolveFailure(
      {.solver = "GMRES for the trapezoidal rule",
       .reason = found.reason > 0
                     ? "its answer does not satisfy the equation"
                     : std::format("it ended with {} after {} iterations",
                                   KSPConvergedReasons[found.reason], found.iterations),
       .step = frame,
       .residual = missed / wanted,
       .remedy = "if a model is far off, use the medoid anchor; if the frames are far apart, set "
                 "the attribute `scheme` to `runge_kutta`"});
}

}  // namespace

Tensor TrapezoidalDefect::defect(const Tensor& state) const {
  require_state(state);
  const Tensor w = state.contiguous().view({state.size(0), -1});
  const Tensor r = at::empty_like(w);
  r[0].copy_(w[0] - initial().flatten());
  // F(t, w, 0) = -g(w)
  Tensor before = system_->residual({.w = w[0]});
  for (int64_t k = 1; k < w.size(0); ++k) {
    const Tensor after = system_->residual({.w = w[k]});
    r[k].copy_(w[k]).sub_(w[k - 1]).add_(before.add_(after), time().spacing() / 2);
    before = after;
  }
  return r.view(state.sizes());
}

Tensor TrapezoidalDefect::correction(const Tensor& state) const {
  const Tensor w = state.contiguous().view({state.size(0), -1});
  const double s = 2 / time().spacing();
  // delta_0 = -r_0; each later frame holds -r_k until its turn.
  const Tensor delta = defect(state).neg_().view(w.sizes());
  Newton linear(*system_, {.takes_options = false});
  linear.linearise({.w = w[0]}, s);
  for (int64_t k = 1; k < w.size(0); ++k) {
    // With J_k = s - g'(w_k):  J_k delta_k = (2 s - J_{k-1}) delta_{k-1} - s r_k
    const Tensor b =
        linear.multiply(delta[k - 1]).neg_().add_(delta[k - 1], 2 * s).add_(delta[k], s);
    linear.linearise({.w = w[k]}, s);
    const LinearSolution found = linear.solve_linearised(b);
    require_solved(found, b, k);
    delta[k].copy_(found.x);
  }
  return delta.view(state.sizes());
}

}  // namespace residua
