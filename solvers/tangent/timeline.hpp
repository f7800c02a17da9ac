#pragma once

#include <algorithm>
#include <optional>

#include "solvers/tangent/family.hpp"
#include "solvers/tangent/shooting.hpp"

namespace residua {

/// No case takes more steps than this from one frame to the next, nor in all if they are chosen
/// automatically.
inline constexpr int64_t most_steps = 1 << 20;

/// One case, ready to be stepped from frame to frame.
struct March {
  std::unique_ptr<FrameMap> map;
  Tensor initial;
  double cell = 0;  ///< The quadrature weight of each entry of a frame.
  StoredPart part{};
};

/// The time axis of a library.
struct Timeline {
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
  Frames state_frames(double cell) const;
  /// The same frames, with `factor` times as many steps, or a tolerance to match.
  Timeline refined(int64_t factor) const;

  /// `Shooting`, or `FinalFrame`.
  std::unique_ptr<Physics> pose(March march) const;
  /// Shape: state. Throws SolveFailure.
  Tensor solve(March march) const;
  /// The frames of a state that a prediction holds.
  Tensor stored(const Tensor& state) const { return is_final_only() ? state.slice(0, -1) : state; }

  AxisCoordinates coordinates() const;
  /// "17 frames, 0.03125 apart".
  std::string description() const;
  /// "32 substeps per frame interval".
  std::string stepping() const;
  std::vector<std::string> notes() const;
};

/// The attribute `substeps`. Where it is absent or "auto", it stays out of the resolved settings.
std::optional<int64_t> read_substeps(const Settings& attributes);

}  // namespace residua
