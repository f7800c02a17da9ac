#pragma once

#include "solvers/tangent/timeline.hpp"

namespace residua {

/// The part of a map's frames that a trajectory stores: u, say, where the map steps u and u_t.
struct StoredPart {
  /// Indices along a frame's last axis. Undefined for the whole frame, as it is.
  Tensor components{};
  std::vector<int64_t> shape{};  ///< Of a stored frame.

  Tensor of(const Tensor& frame) const;
  /// `frame`, with that part replaced.
  Tensor into(const Tensor& frame, const Tensor& stored) const;
};

/// One case, ready to be stepped from frame to frame.
struct SteppedCase {
  FrameMap map{};
  Tensor initial{};  ///< The whole first frame.
  StoredPart part{};
  Tensor weights{};  ///< The quadrature of a stored frame.
  /// A prediction's frames on the grid of the map.
  std::function<Tensor(const Tensor&)> lift{};
  /// Frames without the constants that the problem leaves free, if it leaves any.
  std::function<Tensor(const Tensor&)> centre{};
  /// Whether the correction goes all the way to the solution, as one step does for affine
  /// equations.
  bool corrects_fully = false;
};

/// A time-dependent problem by multiple shooting. Every interval restarts from its stored frame, so
/// nothing is interpolated in time:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - Phi(w_k)
///
/// What the frames do not store is carried on from the interval before, and has no rows. The task
/// is the last frame, or all of them if the timeline says so. State shape: [K + 1, frame].
///
/// Where models predict the last frame alone, the state is (initial, w_1), and the defect is its
/// difference from the solution. That one direct solve then serves every candidate.
class Shooting : public Physics {
 public:
  Shooting(const Timeline& time, SteppedCase stepped) : time_(time), case_(std::move(stepped)) {}

  Tensor lift(const Tensor& prediction) const final;
  Tensor task(const Tensor& state) const final {
    const Tensor judged = time_.judges_all_frames ? state : state[-1];
    return case_.centre ? case_.centre(judged) : judged;
  }
  Tensor weights() const final;
  Tensor frame_weights() const final { return case_.weights; }
  Tensor defect(const Tensor& state) const override;
  /// |r_0|^2 + Dt sum_{k >= 1} |r_k|^2.
  double energy(const Tensor& defect) const final;
  Tensor correction(const Tensor& state) const override;
  bool is_affine() const final { return case_.corrects_fully || time_.is_final_only(); }

  /// The state whose defect is zero. Throws SolveFailure.
  const Tensor& solution() const;

 protected:
  struct Sweep {
    Tensor defect;
    Tensor correction;
  };

  const Timeline& time() const { return time_; }
  Tensor initial() const { return case_.part.of(case_.initial); }
  void require_state(const Tensor& state) const;
  /// The linear correction, with the defect that is found on the way. Throws SolveFailure.
  Sweep sweep(const Tensor& state) const;

 private:
  Timeline time_;
  SteppedCase case_;
  mutable Tensor solution_;  // Computed on first use.
};

}  // namespace residua
