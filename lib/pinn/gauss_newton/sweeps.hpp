#pragma once

#include <optional>

#include "pinn/gauss_newton/error_estimate.hpp"
#include "pinn/gauss_newton/solution.hpp"

namespace residua {

/// Passes over all windows in order, each with a few times the work of all before it. The work is
/// shared so as to even out the windows' residuals, and each network is widened as far as its share
/// affords. So there is an answer on the whole domain at any moment, and the wide networks, whose
/// steps are dear, start near it. The last pass is laid out to use what is left of the budget.
class Sweeps {
 public:
  /// The solution must outlive this object.
  explicit Sweeps(Solution& solution) : solution_(solution), estimate_(solution) {}

  /// After the march, or after a visit. Nothing once the run has converged or stalled.
  std::optional<Visit> next(const Visit& last);

  int64_t begun() const { return begun_; }
  bool is_last() const { return until_ >= 1; }
  /// Over the windows, each by its importance.
  double worst_residual() const;
  const ErrorEstimate& estimate() const { return estimate_; }
  void compare_with(const Sweeps& rival) { estimate_.compare_with(rival.estimate_); }

  State state() const;
  void restore(const State& state);

 private:
  /// By window: its width in a pass, and its share of the budget.
  struct Layout {
    std::vector<double> widths{};
    std::vector<double> shares{};

    double share() const;
  };

  /// What each window's residual counts for in the whole.
  std::vector<double> importances() const;
  /// A pass of this much work, in which a window is widened only if it still gets so many steps.
  Layout lay_out(double work, double steps) const;
  bool has_stalled(double work_spent) const;
  /// Lays out one more pass, unless the run is over.
  bool plan();
  Visit visit(int64_t window);

  Solution& solution_;
  int64_t begun_ = 0;
  int64_t stage_ = 0;
  /// The worst residual before each pass at the last stage.
  std::vector<double> residuals_;
  ErrorEstimate estimate_;
  // Of this pass.
  Layout layout_;
  double until_ = 1;
};

}  // namespace residua
