#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "core/state.hpp"
#include "pinn/assessment/assessment.hpp"
#include "pinn/gauss_newton/solution.hpp"

namespace residua {

/// A run's estimates of its error, one after each pass, within their share of its work. Two fits
/// differ by no more than their errors, so each estimate is checked against the one before, and
/// against that of another start.
class ErrorEstimate {
 public:
  /// The solution must outlive this object.
  explicit ErrorEstimate(const Solution& solution) : solution_(solution) {}

  /// With the windows as they now stand, at this residual. Under a budget, the first waits until
  /// enough steps have been taken to pay for it.
  void update(double residual);
  /// Of the windows as they now stand: the last update's, if no step has followed it.
  Assessment assessment() const;
  /// Keeps the last update of another start.
  void compare_with(const ErrorEstimate& rival) { rival_ = rival.last_; }

  /// Of the last update: its errors, and the first over the residual.
  double training_error() const { return training_error_; }
  double noise_error() const { return noise_error_; }
  double error_per_residual() const { return error_per_residual_; }
  /// Of all updates.
  double work() const { return work_; }
  /// The training error at which a run ends: the tolerance, or, without a budget, what is lost in
  /// the error that noise causes.
  double goal() const;

  State state() const;
  void restore(const State& state);

 private:
  /// `sampled_scores`, or none, and their estimated training error.
  struct Snapshot {
    Tensor scores = at::empty({0}, at::kDouble);
    double error = INFINITY;
  };

  std::pair<Assessment, Snapshot> measure() const;

  const Solution& solution_;
  Snapshot last_;
  Snapshot rival_;
  double training_error_ = INFINITY;
  double noise_error_ = 0;
  double lost_in_noise_ = 0;
  double error_per_residual_ = 1;
  double work_ = 0;
  /// Saves measuring twice at one step, and so is no part of the state.
  std::optional<std::pair<int64_t, Assessment>> kept_;
};

}  // namespace residua
