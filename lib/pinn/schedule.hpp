#pragma once
// The order in which a run meets its problem: window after window in time, and within each window
// level after level of a curriculum. One level in one window is a stage.

#include <string>
#include <vector>

#include "core/settings.hpp"
#include "equation/problem.hpp"
#include "nets/network.hpp"

namespace residua {

/// Equal intervals of time, each with a fresh network that starts from the last one's prediction.
struct Windows {
  int64_t count = 1;
  /// How many of them, from the first, are trained and scored.
  int64_t trained = 1;
  /// How far a window's points reach into the next, as a share of its length.
  double overlap = 0;
  bool restarts_schedule = true;
  /// Whether the time at which the last trained window ends is scored.
  bool scores_end = true;

  /// The time at which a window starts, and the one before it ends.
  double start(const Problem& problem, int64_t window) const;
  /// The problem over a window and its overlap. In all but the first, an initial family's residual
  /// is the bare field or derivative, from which the last window's prediction must be subtracted.
  /// A data family with no observation there is left with a residual of zero, at one point.
  Problem restricted(const Problem& problem, int64_t window) const;
  /// A window's network: the first one's, with its clock set back.
  Network shifted(const Network& first, const Problem& problem, int64_t window) const;
  /// The window to which each time belongs, from 0 to `count`, which stands for the end of time and
  /// beyond. Shapes: [n], float64 -> [n], int64.
  Tensor of_times(const Problem& problem, const Tensor& times) const;
};

/// Values that one parameter takes in turn, the last being the problem's own.
struct Curriculum {
  std::string parameter{};
  std::vector<double> values{};
  /// How long each value is trained on, in proportion.
  std::vector<int64_t> steps{};
};

/// A part of a run during which the problem does not change.
struct Stage {
  int64_t window = 0;
  int64_t level = 0;  ///< The index of its value in the curriculum.
  bool operator==(const Stage&) const = default;
};

/// How a run's steps are shared among its stages.
struct Schedule {
  Windows windows{};
  Curriculum curriculum{};

  bool has_stages() const { return windows.count > 1 || !curriculum.values.empty(); }
  /// The first step of a window, in a run of `steps`.
  int64_t first_step(int64_t window, int64_t steps) const;
  /// The stage of such a run at `position`, counted in steps from 0.
  Stage stage_at(double position, int64_t steps) const;
  /// The position that lies `share` of the way through a window's last stage.
  double within_last_stage(int64_t window, double share, int64_t steps) const;
  /// The problem that is trained on during a stage.
  Problem problem_of(const Problem& problem, Stage stage) const;
};

/// Drops the observations outside a part's times. A data family that has none left gets a residual
/// of zero, at one point.
void keep_observations_within(Problem& part, const Problem& whole);

/// Reads `train.windows` and `[windows]`.
Windows read_windows(const Problem& problem, const Settings& root);

/// Reads `train.curriculum`.
Curriculum read_curriculum(const Problem& problem, const Settings& root);

}  // namespace residua
