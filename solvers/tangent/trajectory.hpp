#pragma once

#include <span>

#include "rank/physics.hpp"

namespace residua {

/// The frames w_0, ..., w_K of a trajectory on a uniform grid.
struct Frames {
  int64_t count = 0;   ///< K + 1.
  double spacing = 0;  ///< Dt.
  double cell = 0;     ///< The quadrature weight of each entry of a frame.
};

/// What the defects of all time-dependent problems share: the first row is r_0 = w_0 - initial,
/// and the task is the last frame. State shape: [K + 1, frame].
class TrajectoryPhysics : public Physics {
 public:
  Tensor task(const Tensor& state) const final { return state[frames_.count - 1]; }
  Tensor weights() const final { return at::full_like(initial_, frames_.cell); }
  /// |r_0|^2 + Dt sum_{k >= 1} |r_k|^2.
  double energy(const Tensor& defect) const final;

 protected:
  TrajectoryPhysics(Tensor initial, Frames frames)
      : initial_(std::move(initial)), frames_(frames) {}

  const Tensor& initial() const { return initial_; }
  const Frames& frames() const { return frames_; }
  void require_state(const Tensor& state) const;

 private:
  Tensor initial_;
  Frames frames_;
};

/// The numbers of a contiguous float64 tensor, which must outlive the span.
std::span<double> frame_entries(const Tensor& frame);

/// Throws SolveFailure unless frame `index`, which `solver` has just computed, is finite.
void require_finite_frame(const Tensor& frame, const char* solver, int64_t index);

}  // namespace residua
