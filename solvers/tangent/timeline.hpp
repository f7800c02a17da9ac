#pragma once

#include <algorithm>
#include <optional>

#include "solvers/integrators/equal_steps.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// No case takes more steps than this from one frame to the next, nor in all if they are chosen
/// automatically.
inline constexpr int64_t most_steps = 1 << 20;

/// The time axis of a library.
struct Timeline {
  double start = 0;
  double duration = 0;
  /// In a prediction: K + 1, or 1 for the final frame alone.
  int64_t frames = 0;
  /// Steps from one frame to the next. Without them, each case chooses its own.
  std::optional<int64_t> substeps{};
  /// Automatic steps are halved until that changes the last frame by less than this share.
  double tolerance = 1e-5;
  /// Whether that holds for all the frames together instead.
  bool judges_all_frames = false;

  bool is_final_only() const { return frames == 1; }
  int64_t intervals() const { return std::max<int64_t>(frames - 1, 1); }
  double spacing() const { return duration / static_cast<double>(intervals()); }
  EqualSteps steps(int64_t count) const { return {start, spacing(), count}; }

  /// The same frames, with `factor` times as many steps, or a tolerance to match.
  Timeline refined(int64_t factor) const;

  /// The frames of a state that a prediction holds.
  Tensor stored(const Tensor& state) const { return is_final_only() ? state.slice(0, -1) : state; }

  AxisCoordinates coordinates() const;
  /// "17 frames, 0.03125 apart".
  std::string description() const;
  /// "32 substeps per frame interval".
  std::string stepping() const;
  std::vector<std::string> notes() const;
};

/// The attribute `substeps`, unless it is absent or "auto".
std::optional<int64_t> read_substeps(const Settings& attributes);

/// From the attributes `duration` and `substeps`.
Timeline read_timeline(const Settings& attributes, int64_t frames);

}  // namespace residua
