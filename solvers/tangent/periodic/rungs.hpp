#pragma once
// The resolutions at which periodic cases are solved. Grids and numbers of steps both go
// 8, 12, 16, 24..., so that the cases of a batch fall into few groups. With one axis or none they
// double, since the number of groups then costs more than their arithmetic.

#include <compare>
#include <optional>

#include "solvers/tangent/periodic/model.hpp"

namespace residua {

struct Rung {
  int grid = 0;
  int pace = 0;
  bool is_double = false;
  /// If the shortest waves are damped: the pace whose steps would follow the flow on this grid.
  std::optional<int> damping{};

  auto operator<=>(const Rung&) const = default;
};

class Rungs {
 public:
  explicit Rungs(const PeriodicModel& model);

  int grids() const { return static_cast<int>(points_.size()); }
  const std::vector<int64_t>& points(int grid) const { return points_[grid]; }
  /// The modes that are stepped. A form that needs it keeps to the two-thirds rule.
  Band band(int grid) const;
  /// Over the whole duration.
  int64_t steps(int pace) const;

  /// How many grids or paces double the points or the steps.
  int octave() const { return octave_; }
  int first_pace() const { return first_pace_; }
  /// Points times steps.
  double work(const Rung& rung) const;
  /// Whether a rung exists, and takes no more than some seconds, unless the task is very large.
  bool affords(const Rung& rung) const;

 private:
  std::vector<std::vector<int64_t>> points_;
  int octave_;
  bool dealiases_;
  int64_t intervals_;  // Steps end on the frames that are judged.
  int first_pace_ = 0;
  double most_work_;
};

}  // namespace residua
