#include "solvers/tangent/two_field/trapezoid.hpp"

#include <cmath>

#include "solvers/tangent/two_field/implicit_step.hpp"

namespace residua {

TrapezoidalDefect::TrapezoidalDefect(TwoFieldSystem system, Tensor initial, Frames frames)
    : TrajectoryPhysics(std::move(initial), frames), system_(std::move(system)) {}

Tensor TrapezoidalDefect::rate(const Tensor& w) const {
  Tensor g = at::empty_like(w);
  system_.rate(frame_entries(w), frame_entries(g));
  return g;
}

Tensor TrapezoidalDefect::defect(const Tensor& state) const {
  require_state(state);
  const Tensor w = state.contiguous();
  const double a = frames().spacing / 2;
  Tensor r = at::empty_like(w);
  r[0].copy_(w[0] - initial());
  Tensor before = rate(w[0]);
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    const Tensor after = rate(w[k + 1]);
    r[k + 1].copy_(w[k + 1]).sub_(w[k]).sub_(before.add_(after), a);
    before = after;
  }
  return r;
}

Tensor TrapezoidalDefect::correction(const Tensor& state) const {
  const Tensor w = state.contiguous();
  const double a = frames().spacing / 2;
  ImplicitStep step(system_, a);
  // delta_0 = -r_0; each later frame holds -r_k until its turn.
  Tensor delta = defect(w).neg_();
  Tensor b = at::empty_like(w[0]);
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    // (I - (Dt / 2) J(w_{k+1})) delta_{k+1} = (I + (Dt / 2) J(w_k)) delta_k - r_{k+1}
    system_.linearised(1, a, frame_entries(w[k]), frame_entries(delta[k]), frame_entries(b));
    delta[k + 1].copy_(step.solve(w[k + 1], b.add_(delta[k + 1]), k + 1));
  }
  return delta;
}

Tensor TrapezoidalDefect::solve(int64_t steps) const {
  constexpr int most_iterations = 50;
  // Convergence is quadratic, so after an update of this relative size only rounding is left.
  constexpr double settled = 1e-8;
  const double a = frames().spacing / static_cast<double>(2 * steps);
  ImplicitStep step(system_, a);

  // The w with w - a g(w) = from + a g(from).
  const auto advance = [&](const Tensor& from, int64_t index) {
    const Tensor known = from + a * rate(from);
    Tensor w = from;
    double change = NAN;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      const Tensor update = step.solve(w, known - w + a * rate(w), index);
      w = w + update;
      change = update.norm().item<double>();
      if (change <= settled * w.norm().item<double>()) return w;
    }
    throw SolveFailure({.solver = "Newton's method for the trapezoidal rule",
                        .reason = std::format("it took over {} iterations", most_iterations),
                        .step = index,
                        .residual = change,
                        .remedy = "set the attribute `scheme` to `runge_kutta`"});
  };

  std::vector<Tensor> w = {initial().contiguous()};
  for (int64_t k = 1; k < frames().count; ++k) {
    w.push_back(w.back());
    for (int64_t i = 0; i < steps; ++i) w.back() = advance(w.back(), k);
  }
  return at::stack(w);
}

}  // namespace residua
