#pragma once

#include <memory>

#include "pinn/gauss_newton/march.hpp"
#include "pinn/gauss_newton/sweeps.hpp"
#include "pinn/gauss_newton/window_fit.hpp"

namespace residua {

/// A whole solve with one family of networks, between two steps: the march, and then sweeps, each
/// made of visits to one window.
class Contender {
 public:
  /// The problem, the recipe and the budget must outlive it.
  Contender(const Problem& problem, const GaussNewtonRecipe& recipe, NetworkFamily networks,
            const Budget& budget, at::Device device);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  ~Contender() = default;

  /// The parameters of the network that the next step trains.
  int64_t size() const { return solution_.windows[visit_.window].theta.size(0); }
  WindowFit::Report step();
  /// After the step has been charged to the budget: moves on to the next visit if this one is over.
  void advance();

  bool is_between_visits() const { return !fit_; }
  /// Starts the coming visit's share of the budget afresh, after another contender has used some.
  void postpone(double share) { visit_.until = std::min(1.0, visit_.until + share); }
  bool is_finished() const { return is_finished_; }
  bool is_marching() const { return is_marching_; }
  bool is_in_last_pass() const { return !is_marching_ && sweeps_.is_last(); }
  int64_t sweeps_begun() const { return sweeps_.begun(); }
  int64_t window_count() const { return std::ssize(solution_.windows); }
  const Visit& visit() const { return visit_; }
  /// Of all its steps.
  double work() const { return work_; }
  double residual() const { return sweeps_.worst_residual(); }
  const ErrorEstimate& estimate() const { return sweeps_.estimate(); }
  /// Keeps the fields of one that has lost the race, as a check on its own.
  void compare_with(const Contender& rival) { sweeps_.compare_with(rival.sweeps_); }
  /// Those that the march has reached, as they stand, with their parameters on the CPU.
  std::vector<TrainedWindow> windows() const;

  State state() const;
  void restore(const State& state);

 private:
  void pose();
  /// The median of a few of this visit's residuals: those up to so many steps ago.
  double recent_residual(int64_t steps_ago) const;
  bool is_visit_over() const;
  /// The share of its full length that a step may take.
  double longest_step() const;

  at::Device device_;
  Solution solution_;
  March march_;
  Sweeps sweeps_;
  bool is_marching_ = true;
  bool is_finished_ = false;
  double work_ = 0;
  Visit visit_;
  std::unique_ptr<WindowFit> fit_;  ///< Null until a visit's first step.
  std::vector<double> residuals_;
};

}  // namespace residua
