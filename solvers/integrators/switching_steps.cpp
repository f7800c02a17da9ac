#include "solvers/integrators/switching_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "solvers/integrators/chord.hpp"
#include "solvers/integrators/sdirk.hpp"

namespace residua {
namespace {

/// Explicit steps are stable while h times the fastest rate is below 2.6, and that rate is known
/// only roughly.
constexpr double stable_product = 2.1;

/// y = x + a z
void add_scaled(Values y, ConstValues x, double a, ConstValues z) {
#pragma omp simd
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = x[i] + a * z[i];
}

class SwitchingStepper {
 public:
  SwitchingStepper(PlainSystem& system, std::vector<double> w, double start, double end,
                   const SwitchingControl& control)
      : system_(system),
        control_(control),
        limits_{.stretches = control.stretches},
        newton_(system),
        span_(end - start),
        t_(start),
        accurate_(span_ / 4),
        w_(std::move(w)),
        next_(w_),
        base_(w_),
        error_(w_) {
    slopes_.fill(w_);
    if (control.rate) fastest_ = find_fastest_rate();
  }

  ConstValues state() const { return w_; }
  double least_tolerance() const { return control_.tolerance * worst_; }

  void advance_to(double time) {
    while (t_ < time - 1e-13 * span_) {
      const auto [target, longest] = limits_.limits_from(t_, time);
      const double stable = stable_product / fastest_;
      const double wanted = std::min({accurate_, longest, span_ / 4, target - t_});
      // The first step is explicit if it can be, since an implicit one could damp a fast wave.
      const bool is_explicit = std::isfinite(fastest_) && stable > 1e-9 * span_ &&
                               (steps_ == 0 || wanted < control_.implicit_cost * stable);
      const double most = is_explicit ? std::min(wanted, stable) : wanted;
      const double h = (target - t_) / std::ceil((target - t_) / most - 1e-9);
      work_ += is_explicit ? 1 : control_.implicit_cost;
      if (work_ > control_.most_work || !(h > 1e-13 * span_)) throw failure();
      try_step(is_explicit, std::abs(h - last_step_) < 1e-9 * h ? last_step_ : h);
    }
  }

 private:
  SolveFailure failure() const {
    const bool is_spent = work_ > control_.most_work;
    return SolveFailure(
        {.solver = "the direct solve",
         .reason = std::format("{} at t = {:.6g}",
                               is_spent ? "the steps ran out" : "the solution blew up", t_),
         .step = steps_,
         .residual = NAN,
         .remedy = "check the equations' signs, and that the duration, the lengths and the inputs "
                   "are in the same units"});
  }

  void try_step(bool is_explicit, double h) {
    const double allowed = std::max(control_.tolerance * std::max(std::sqrt(4 * h / span_), 0.05),
                                    1e-14 * system_.norm(w_));
    const double error = is_explicit ? step_explicitly(h, allowed) : step_implicitly(h, allowed);
    const double excess = error == 0 ? 0 : error / allowed;
    last_step_ = h;
    if (!(excess <= 1)) {
      accurate_ = h * (std::isfinite(excess) ? std::max(0.8 / std::pow(excess, 0.25), 0.1) : 0.25);
      return;
    }
    worst_ = std::max(worst_, excess);
    t_ += h;
    ++steps_;
    w_.swap(next_);
    has_slope_ = is_explicit;
    if (is_explicit) slopes_.front().swap(slopes_.back());
    const double most = is_explicit ? 4 * control_.implicit_cost : 4;
    const double growth = std::min(0.85 / std::pow(excess, 0.25), most);
    // An implicit step of the same length needs no new factors.
    const double proposed = !is_explicit && growth > 0.95 && growth < 1.5 ? h : h * growth;
    accurate_ = growth == most ? std::max(accurate_, proposed) : proposed;
  }

  bool find_slope(double allowed) {
    has_slope_ = has_slope_ || control_.rate(t_, w_, allowed / 10, slopes_[0]);
    return has_slope_;
  }

  /// The spectral radius of dw'/dw by the power method, or infinity.
  double find_fastest_rate() {
    const double nudge = 1e-6 * std::max(system_.norm(w_), control_.tolerance);
    if (!find_slope(nudge / 100)) return HUGE_VAL;
    std::vector<double>& z = error_;
    for (std::size_t i = 0; i < z.size(); ++i) {
      z[i] = static_cast<double>((i * i * 7919 + i * 104729) % 211) - 105;
    }
    // A wave's rate is shared unevenly between two multiplications.
    std::array<double, 2> growth{};
    double size = system_.norm(z);
    for (int k = 0; k < 10 && size > 0; ++k) {
      add_scaled(next_, w_, nudge / size, z);
      if (!control_.rate(t_, next_, nudge / 100, z)) return HUGE_VAL;
      add_scaled(z, z, -1, slopes_[0]);
      size = system_.norm(z);
      growth.at(k % 2) = size / nudge;
    }
    return std::isfinite(size) ? 1.1 * std::sqrt(growth[0] * growth[1]) : HUGE_VAL;
  }

  /// Each of the two kinds of step fills `next_`, and returns its estimated error, or NaN.
  double step_explicitly(double h, double allowed) {
    const Values k1 = slopes_[0];
    const Values k2 = slopes_[1];
    const Values k3 = slopes_[2];
    const Values k4 = slopes_[3];
    const Values k5 = slopes_[4];
    const auto stage = [&](double share, ConstValues slope, Values rate) {
      add_scaled(base_, w_, share * h, slope);
      return control_.rate(t_ + share * h, base_, allowed / 10, rate);
    };
    if (!find_slope(allowed) || !stage(0.5, k1, k2) || !stage(0.5, k2, k3) || !stage(1, k3, k4)) {
      return NAN;
    }
#pragma omp simd
    for (std::size_t i = 0; i < w_.size(); ++i) {
      next_[i] = base_[i] + h / 6 * (k1[i] + 2 * k2[i] - 4 * k3[i] + k4[i]);
    }
    if (!control_.rate(t_ + h, next_, allowed / 10, k5)) return NAN;
    add_scaled(error_, k4, -1, k5);
    const double error = h / 6 * system_.norm(error_);
    // A step may be refused since the rates have grown.
    if (!(error <= allowed) && steps_ > checked_at_ + 16) {
      checked_at_ = steps_;
      fastest_ = find_fastest_rate();
    }
    return error;
  }

  double step_implicitly(double h, double allowed) {
    const double shift = 1 / (sdirk::diagonal * h);
    auto& increments = slopes_;  // W_j - B_j, as in `implicit_map`.
    // The last slope gives the first guess.
    const double reach = has_slope_ ? sdirk::diagonal * h : has_increment_ ? h / last_step_ : 0;
    if (has_slope_) increments.front().swap(increments.back());
    has_slope_ = has_increment_ = false;
    for (int i = 0; i < sdirk::stages; ++i) {
      base_ = w_;
      for (int j = 0; j < i; ++j) {
        add_scaled(base_, base_, sdirk::tableau.at(i).at(j) / sdirk::diagonal, increments.at(j));
      }
      add_scaled(next_, base_, i == 0 ? reach : 1,
                 increments.at(i == 0 ? sdirk::stages - 1 : i - 1));
      if (!newton_.solve(next_, allowed / 30, t_ + sdirk::stage_times.at(i) * h, shift, base_)) {
        increments.back() = w_;
        return NAN;
      }
      add_scaled(increments.at(i), next_, -1, base_);
    }
    has_increment_ = true;
    std::ranges::fill(error_, 0);
    for (int j = 0; j < sdirk::stages; ++j) {
      add_scaled(error_, error_, sdirk::error_weights.at(j) / sdirk::diagonal, increments.at(j));
    }
    if (steps_ == 0) return system_.norm(error_);
    // Shampine's filter, e <- J^-1 shift (dF/dw') e, takes out what the step itself damps.
    for (std::size_t i = 0; i < w_.size(); ++i)
      error_[i] = shift * (increments.back()[i] + error_[i]);
    system_.residual({t_ + h, next_.data(), error_.data()}, base_);
    return system_.solve(base_, error_) ? system_.norm(error_) : NAN;
  }

  PlainSystem& system_;
  const SwitchingControl& control_;
  StepControl limits_;
  ChordMethod newton_;
  double span_;
  double t_;
  double accurate_;  // The next step, as far as accuracy goes.
  double last_step_ = 0;
  double fastest_ = HUGE_VAL;
  double work_ = 0;
  double worst_ = 0;  // The largest share of its allowance that a step has used.
  int64_t steps_ = 0;
  int64_t checked_at_ = -16;
  bool has_slope_ = false;      // Whether the first of the slopes is w'.
  bool has_increment_ = false;  // Whether the last is an implicit step's.
  std::vector<double> w_;
  std::vector<double> next_;
  std::vector<double> base_;
  std::vector<double> error_;
  std::array<std::vector<double>, sdirk::stages> slopes_;
};

}  // namespace

double step_through(PlainSystem& system, std::vector<double> w, double start,
                    const std::vector<double>& times, const SwitchingControl& control,
                    const std::function<void(ConstValues w)>& observe) {
  SwitchingStepper stepper(system, std::move(w), start, times.back(), control);
  for (const double time : times) {
    stepper.advance_to(time);
    observe(stepper.state());
  }
  return stepper.least_tolerance();
}

}  // namespace residua
