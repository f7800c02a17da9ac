#pragma once
// One case's way up the rungs. Its error is estimated by the change from the solve before, which
// had fewer steps and, unless the grid was known to do, fewer modes. The tail of the spectrum says
// which of the two to raise.

#include <optional>

#include "solvers/tangent/periodic/spectra.hpp"

namespace residua {

/// Whether another solver takes the cases that are too stiff. If so, unstable steps are given up
/// after a few thousand. If not, fronts that no grid near the task's resolves are smoothed.
enum class Fallback { none, at_hand };

class RungChoice {
 public:
  /// A solve that was stable.
  struct Solved {
    Rung rung{};
    SolutionSpectrum spectrum{};
    double tail = 0;       ///< What the band misses of the task,
    double peak_tail = 0;  ///< and the most that it missed on the way.
  };

  /// The size of the difference of two solves, in all and within the band of the earlier one.
  struct Change {
    double whole = 0;
    double shared = 0;
  };

  /// The error of the last Solved is about `factor` times its change from the one before, and a
  /// field of the size `unresolved` whose direction is not known.
  struct Estimate {
    double factor = 0;
    double change = 0;
    double unresolved = 0;
    /// Whether the change is far more than the earlier grid explains.
    bool is_from_steps = false;

    double size() const { return factor * change + unresolved; }
  };

  /// All three must outlive it.
  RungChoice(const PeriodicModel& model, const Rungs& rungs, const DataSpectra& data, int64_t index,
             Fallback fallback);

  /// The next rung towards an error of `wanted`, unless the case is at its limit.
  std::optional<Rung> next(double wanted) const;
  /// Takes note of a solve, and of how far it lies from the last Solved.
  void record(const Rung& rung, const SolutionSpectrum& spectrum, Change change);

  const std::optional<Solved>& solved() const { return solved_; }
  const std::optional<Estimate>& estimate() const { return estimate_; }
  /// The last solve, if it was not stable.
  const std::optional<Rung>& unstable() const { return unstable_; }
  /// Whether the last solve has an estimate that will probably do, or that is costly to better.
  bool has_reached(double wanted) const;
  /// Whether the solution has been seen to amplify small errors, as a chaotic one does.
  bool is_sensitive() const { return is_sensitive_; }

 private:
  Rung first(double wanted) const;
  Rung after_solved(double wanted) const;
  /// By how many grids the tail is likely to fall to `wanted`.
  int grids_needed(double wanted) const;
  Estimate compare(const Solved& before, const Solved& now, Change change);
  /// Of the last Solved. Infinite while it is not known.
  double grid_error(double wanted) const;
  /// Whether waves pile up at the edge of a band that is far wider than the task's, and costly.
  bool is_choked(const Solved& solved) const;
  double rounding(const Solved& solved) const;

  const PeriodicModel& model_;
  const Rungs& rungs_;
  const DataSpectra& data_;
  int64_t index_;
  Fallback fallback_;
  bool needs_double_;
  std::optional<Solved> solved_;
  std::optional<Estimate> estimate_;
  std::optional<Rung> unstable_;
  /// Of the last Solved, once a coarser grid has been compared with it.
  std::optional<double> grid_error_;
  /// The grid on which a finite solve was last taken for unstable.
  int doubted_grid_ = -1;
  bool has_blown_up_ = false;
  bool is_sensitive_ = false;
  /// How often more steps on the same grid have failed to shrink the change.
  int stalls_ = 0;
  /// Once the shortest waves are damped: `Rung::damping` less the grid.
  std::optional<int> damping_lead_;
};

}  // namespace residua
