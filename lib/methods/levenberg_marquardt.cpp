#include "methods/levenberg_marquardt.hpp"

#include <array>

namespace residua {
namespace {

/// A length a of the step, and what the damping is multiplied by if that is the best.
struct Length {
  double a;
  double damping_factor;
};

constexpr std::array tried_lengths{Length{1, 0.5}, Length{0.5, 0.9}, Length{0.25, 1.5},
                                   Length{0.1, 1.5}, Length{0.03, 2}};
/// What the damping is multiplied by if no length lowers the energy.
constexpr double after_failure = 4;
/// The step h of the difference that gives the residuals' curvature along p.
constexpr double curvature_probe = 0.1;
constexpr double step_momentum = 0.7;
constexpr int path_corrections = 2;
/// Less would vanish in the rounding of C'C.
constexpr double smallest_damping = 1e-16;

}  // namespace

Tensor residual_or_worse(const Support& support, const Tensor& theta, const Tensor& before) {
  const Tensor b = support.residual(theta);
  return at::where(b.isnan(), 2 * before, b);
}

Iterate levenberg_marquardt_step(const Iterate& from, const Support& support,
                                 const Linearisation& rows, const DampedSolver& solve,
                                 double longest) {
  const Tensor b = rows.residual();
  const auto residual_at = [&](const Tensor& x) { return residual_or_worse(support, x, b); };

  // 1. p <- mu p + S (b - mu C p), where S y minimises |C x - y|^2 + lambda |x|^2
  const Tensor carried = (longest < 1 ? 0 : step_momentum) * from.step;
  const Tensor p = carried + solve(b - rows.apply(carried));
  const Tensor cp = rows.apply(p);

  // 2. q bends the path, and each point on it is corrected further towards b - a C p.
  const Tensor q =
      geodesic_bend(solve, b, residual_at(from.theta - curvature_probe * p), cp, curvature_probe);

  // 3. Take the best length, up to the first that is worse than one before it.
  Tensor best = energy(b);
  Tensor theta = from.theta;
  Tensor factor = at::full_like(best, after_failure);
  Tensor is_past_best = at::zeros_like(best, at::kBool);
  for (const auto [length, damping_factor] : tried_lengths) {
    const double a = longest * length;
    Tensor x = from.theta - a * p - a * a * q;
    for (int k = 0; k < path_corrections; ++k) x = x - solve(residual_at(x) - b + a * cp);
    const Tensor reached = energy(residual_at(x));
    const Tensor is_better = (reached < best) & ~is_past_best;
    is_past_best = is_past_best | (~is_better & (factor != after_failure));
    if (b.is_cpu() && is_past_best.item<bool>()) break;  // A CPU can look without waiting.
    best = at::where(is_better, reached, best);
    theta = at::where(is_better, x, theta);
    factor = factor.masked_fill(is_better, longest < 1 ? 1 : damping_factor);
  }
  return {.theta = theta,
          .damping = (from.damping * factor).clamp(smallest_damping, 1e3),
          .step = p.masked_fill(factor == after_failure, 0)};
}

}  // namespace residua
