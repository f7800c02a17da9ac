#pragma once

#include <functional>
#include <memory>

#include "core/workspace.hpp"
#include "pinn/gauss_newton/contender.hpp"

namespace residua {

/// A Gauss-Newton run between two steps. Waves suit a shallow network and fronts a deep one, and a
/// problem's text does not tell which it has. So each has a short trial, and the better carries on.
///
/// Every random draw is named by the seed and the step, so `state()` is all that it takes to carry
/// on bit for bit. A step reads back from the device once, and once more if it ends a visit.
class GaussNewtonTrainer {
 public:
  /// The problem and the recipe must outlive the trainer. Throws InputError if the residuals are
  /// not finite at any start.
  GaussNewtonTrainer(const Problem& problem, const GaussNewtonRecipe& recipe, at::Device device);
  GaussNewtonTrainer(const GaussNewtonTrainer&) = delete;
  GaussNewtonTrainer& operator=(const GaussNewtonTrainer&) = delete;
  ~GaussNewtonTrainer() = default;

  /// `seconds` tells how long the run has taken, for a budget of time.
  WindowFit::Report step(const std::function<double()>& seconds = [] { return 0.0; });

  bool is_finished() const { return current().is_finished(); }
  /// Why it is finished: "tolerance", "noise" if only that of observations is left above it,
  /// "stall", "budget", or "work" at the cap.
  std::string ending() const;
  /// Once it is finished. After a budget or the cap, this is work beyond that.
  Assessment assessment() const { return current().estimate().assessment(); }
  /// The time that this object's steps have spent on estimating the error.
  double estimate_seconds() const { return estimate_seconds_; }
  int64_t steps_done() const { return budget_.steps(); }
  const Budget& budget() const { return budget_; }
  /// The share of the run's time that has passed, if it goes on to its budget or the cap.
  double progress() const;
  /// The one that takes the next step.
  const Contender& current() const { return *contenders_[turn_]; }
  /// The one that would win if the race ended now.
  const Contender& leader() const { return *contenders_[leading()]; }

  State state() const;
  void restore(const State& state);

 private:
  std::size_t leading() const;
  bool has_had_its_trial(const Contender& contender) const;

  Workspace workspace_;
  const GaussNewtonRecipe& recipe_;
  Budget budget_;
  std::vector<std::unique_ptr<Contender>> contenders_;
  std::size_t turn_ = 0;
  bool is_racing_;
  double turn_began_ = 0;  ///< As a share of the budget.
  double estimate_seconds_ = 0;
};

}  // namespace residua
