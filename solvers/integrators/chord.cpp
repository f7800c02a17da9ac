#include "solvers/integrators/chord.hpp"

#include <algorithm>
#include <numeric>

namespace residua {

ChordMethod::ChordMethod(PlainSystem& system)
    : system_(system),
      rate_(system.size()),
      residual_(system.size()),
      step_(system.size()),
      trial_(system.size()),
      next_step_(system.size()) {}

PlainInstant ChordMethod::instant_at(ConstValues w) {
  if (base_.empty()) return {t_, w.data()};
#pragma omp simd
  for (std::size_t i = 0; i < w.size(); ++i) rate_[i] = shift_ * (w[i] - base_[i]);
  return {t_, w.data(), rate_.data()};
}

bool ChordMethod::renew_jacobian(ConstValues w) {
  is_singular_ = !system_.linearise(instant_at(w), shift_);
  linearised_shift_ = is_singular_ ? NAN : shift_;
  return !is_singular_;
}

double ChordMethod::step_from(ConstValues w, Values step) {
  system_.residual(instant_at(w), residual_);
  if (!std::isfinite(std::reduce(residual_.begin(), residual_.end()))) return NAN;
  return system_.solve(residual_, step) ? system_.norm(step) : NAN;
}

bool ChordMethod::solve(Values w, double tolerance, double t, double shift, ConstValues base) {
  // A stage that is hard to solve is better served by a shorter time step.
  const int most_steps = base.empty() ? 60 : 12;
  const double least_share = base.empty() ? 1e-3 : 1;
  const bool is_fixed = system_.has_fixed_jacobian();
  const auto move = [&](Values to, double share, ConstValues step) {
#pragma omp simd
    for (std::size_t i = 0; i < w.size(); ++i) to[i] = w[i] - share * step[i];
  };
  t_ = t;
  shift_ = shift;
  base_ = base;
  is_singular_ = false;
  bool is_fresh = shift != linearised_shift_;
  if (is_fresh && !renew_jacobian(w)) return false;

  double size = step_from(w, step_);
  // An iteration that contracts by q leaves about q times its last step.
  contraction_ = is_fixed ? 0 : std::pow(std::max(contraction_, 1e-6), 0.8);
  bool is_done = size * std::max(contraction_, system_.solve_error()) <= tolerance;
  double share = 1;
  for (int k = 0; k < most_steps && !is_done && std::isfinite(size); ++k) {
    move(trial_, share, step_);
    const double next_size = step_from(trial_, next_step_);
    const double q = next_size / size;
    bool renews = false;
    if (q < 1 - share / 4) {
      std::ranges::copy(trial_, w.begin());
      step_.swap(next_step_);
      size = next_size;
      contraction_ = std::min(2 * q, 1.0);
      is_done = share == 1 && size * std::max(3 * q, system_.solve_error()) <= tolerance;
      renews = !is_done && !is_fixed && (share < 1 || q > 0.1);
      share = std::min(2 * share, 1.0);
    } else if (!is_fresh && !is_fixed) {
      renews = true;
    } else if (size <= std::max(tolerance, 1e-7 * system_.norm(w))) {
      return true;  // Small steps that have stopped shrinking are rounding.
    } else {
      share /= 2;
      if (share < least_share || is_fixed) break;
      continue;
    }
    is_fresh = renews;
    if (renews) size = renew_jacobian(w) ? step_from(w, step_) : NAN;
  }
  if (is_done) move(w, 1, step_);
  if (!is_done) linearised_shift_ = NAN;
  return is_done;
}

}  // namespace residua
