#include "jobs/calibration/least_squares.hpp"

#include <algorithm>

#include "dispatch/side_by_side.hpp"
#include "methods/gauss_newton_step.hpp"

namespace residua::fitting {
namespace {

/// The longest step, in each number's `unit_of`.
constexpr double widest_region = 1.5;
constexpr int most_steps = 40;
/// Single precision leaves no less.
constexpr double perfect_misfit = 1e-7;

bool changes_by_factors(const Number& number) {
  return number.is_multiplicative && number.value != 0;
}

double unit_of(const Number& number, double misfit) {
  if (changes_by_factors(number)) return number.value;
  if (number.sensitivity == 0) return 0;
  return std::max(std::abs(number.value), std::min(misfit, 1.0) / number.sensitivity);
}

/// The derivative by one number, with a step whose effect stands out from the proxies' errors.
Tensor forward_difference(const ExampleFit& fit, const Candidate& at, std::size_t index) {
  Hypothesis moved = at.hypothesis;
  moved.release(index);
  Number& number = moved.numbers[index];
  const double value = number.value;
  const double effect = std::clamp(0.3 * at.misfit(), 3e-4, 1e-2);
  const double longest = changes_by_factors(number) ? 0.01 * std::abs(value) : HUGE_VAL;
  double step = std::min(number.sensitivity > 0 ? effect / number.sensitivity
                                                : 1e-3 * (value == 0 ? 1 : std::abs(value)),
                         longest);
  Tensor derivative = at::zeros_like(at.residuals.rows);
  for (int attempt = 0; attempt < 4 && moved.applies(number); ++attempt) {
    number.value = value + step > number.max ? value - step : value + step;
    const Residuals after = fit(moved);
    if (after.failure) {
      step /= 30;
      continue;
    }
    const Tensor change = after.rows - at.residuals.rows;
    const double size = change.norm().item<double>() / std::sqrt(change.size(0));
    if (size > 1e-11) derivative = change / (number.value - value);
    const double better = std::min(step * std::min(effect / size, 300.0), longest);
    if (better < 5 * step && better > step / 5) break;
    step = better;
  }
  return derivative;
}

/// The x within a box about 0 that the least damping gives for C x = y. Shapes: [m, P], [m] -> [P].
Tensor step_within(const Tensor& jacobian, const Tensor& y, double radius) {
  const ExplicitLinearisation rows(y, jacobian);
  for (double damping = 1e-20;; damping *= 4) {
    Tensor step = DampedSolver(rows, at::scalar_tensor(damping, at::kDouble))(y);
    if (step.abs().max().item<double>() <= radius || damping > 1e30) return step;
  }
}

}  // namespace

Tensor derivatives(const ExampleFit& fit, Candidate& at, const std::vector<std::size_t>& indices) {
  const Tensor& rows = at.residuals.rows;
  Tensor all = at::empty({std::ssize(indices), rows.size(0), rows.size(1)}, at::kDouble);
  side_by_side(std::ssize(indices),
               [&](int64_t k) { all[k].copy_(forward_difference(fit, at, indices[k])); });
  for (int64_t k = 0; k < std::ssize(indices); ++k) {
    at.hypothesis.numbers[indices[k]].sensitivity =
        all[k].norm().item<double>() / std::sqrt(rows.size(0));
  }
  return all;
}

Candidate least_squares(const ExampleFit& fit, Hypothesis start) {
  Candidate best{.hypothesis = std::move(start)};
  best.residuals = fit(best.hypothesis);
  const std::vector<std::size_t> free = best.hypothesis.free_numbers();
  if (best.residuals.failure || free.empty()) return best;

  double radius = widest_region;
  for (int k = 0; k < most_steps && best.misfit() > perfect_misfit; ++k) {
    // 1. Linearise in each number's unit, and reduce that to a square system R x = Q' r.
    const Tensor columns = derivatives(fit, best, free).flatten(1).t();
    std::vector<double> units;
    units.reserve(free.size());
    for (const std::size_t i : free)
      units.push_back(unit_of(best.hypothesis.numbers[i], best.misfit()));
    const Tensor r = best.residuals.rows.flatten();
    const auto [q, triangle] = at::linalg_qr(columns * at::tensor(units, at::kDouble));
    const Tensor reachable = q.t().mv(r);

    // 2. Shrink the region until a step within it lowers the misfit.
    Candidate next;
    for (int attempt = 0; !(next.misfit() < best.misfit()); ++attempt) {
      const Tensor step = step_within(triangle, reachable, radius);
      const Tensor gain = reachable.square().sum() - (reachable - triangle.mv(step)).square().sum();
      if (attempt == 4 || !(gain > 2e-4 * r.square().sum()).item<bool>()) return best;
      next.hypothesis = best.hypothesis;
      for (int64_t j = 0; j < std::ssize(free); ++j) {
        Number& number = next.hypothesis.numbers[free[j]];
        const auto x = step[j].item<double>();
        const double moved =
            changes_by_factors(number) ? number.value * std::exp(-x) : number.value - x * units[j];
        number.value = std::clamp(moved, number.min, number.max);
      }
      next.residuals = fit(next.hypothesis);
      radius = next.misfit() < best.misfit() ? std::min(3 * radius, widest_region)
                                             : step.abs().max().item<double>() / 4;
    }
    const bool has_stalled = next.misfit() > 0.999 * best.misfit();
    best = std::move(next);
    if (has_stalled) break;
  }
  return best;
}

Dependences::Dependences(const Tensor& vectors) {
  const Tensor rows = vectors.flatten(1);
  const Tensor norms = rows.norm(2, 1, /*keepdim=*/true);
  const Tensor directions = rows / norms.clamp_min(1e-300);
  cosines_ = directions.mm(directions.t());
  for (const double norm : read_back(norms)) is_zero_.push_back(norm == 0);
}

double Dependences::unexplained(std::size_t index, const std::vector<std::size_t>& others) const {
  if (others.empty()) return 1;
  const Tensor chosen = at::tensor(std::vector<int64_t>(others.begin(), others.end()), at::kLong);
  const Tensor rows = cosines_.index_select(0, chosen);
  const Tensor along = rows.select(1, static_cast<int64_t>(index));
  const Tensor inverse =
      at::linalg_pinv(rows.index_select(1, chosen), /*rcond=*/1e-8, /*hermitian=*/true);
  return std::max(1 - along.dot(inverse.mv(along)).item<double>(), 0.0);
}

bool Dependences::depends_on(std::size_t index, const std::vector<std::size_t>& others) const {
  constexpr double error_of_differences = 0.015;
  return unexplained(index, others) < error_of_differences * error_of_differences;
}

Jackknife jackknife(const Tensor& derivatives, const Tensor& rows) {
  if (derivatives.size(0) == 0) return {at::empty({0}, at::kDouble), rows.norm(2, 1)};
  const Tensor norms = derivatives.flatten(1).norm(2, 1).clamp_min(1e-300);
  const Tensor jacobians = derivatives.permute({1, 2, 0}) / norms;  // [n, m, P]
  const Tensor normal = jacobians.mT().matmul(jacobians);
  const Tensor gradient = jacobians.mT().matmul(rows.unsqueeze(2));
  // Without example i, the numbers move by (H - H_i)^-1 (g_i - g).
  const Tensor inverses =
      at::linalg_pinv(normal.sum(0) - normal, /*rcond=*/1e-10, /*hermitian=*/true);
  const Tensor moves = inverses.matmul(gradient - gradient.sum(0)).squeeze(2);
  // The fit may have stopped short of its minimum, and the calibration with it.
  const Tensor spread = moves - moves.mean(0);
  const auto n = static_cast<double>(rows.size(0));
  return {.standard_errors =
              ((n - 1) / n * spread.square().sum(0) + moves.mean(0).square()).sqrt() / norms,
          .misfits = (rows + jacobians.matmul(spread.unsqueeze(2)).squeeze(2)).norm(2, 1)};
}

}  // namespace residua::fitting
