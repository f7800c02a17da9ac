#pragma once

#include <memory>

#include "solvers/tangent/trajectory.hpp"

namespace residua {

/// The map Phi from one stored frame to the next: a number of an integrator's steps.
/// It may keep a workspace, so it serves one thread at a time.
class FrameMap {
 public:
  struct Linearisation {
    Tensor value;    ///< Phi(w).
    Tensor tangent;  ///< Phi'(w) z, the exact derivative of the discrete map.
  };

  virtual ~FrameMap() = default;

  /// A prediction's frames on the grid of the map. Shapes: [K + 1, stored] -> [K + 1, frame].
  virtual Tensor lift(const Tensor& frames) const = 0;

  /// Chooses the interval, counted from 0, that the next calls cross. It matters only where the
  /// equations name the time.
  virtual void seek(int64_t /*interval*/) {}

  /// Phi(w), which is not finite if the integrator blew up. Shapes: frame -> frame.
  virtual Tensor advance(const Tensor& w) = 0;

  /// Shapes: frame, frame. Throws SolveFailure if w lies beyond the integrator's stability limit.
  virtual Linearisation linearise(const Tensor& w, const Tensor& z) = 0;
};

/// The part of a map's frames that a trajectory stores: u, say, where the map steps u and u_t.
struct StoredPart {
  /// Indices along a frame's last axis. Undefined for the whole frame, as it is.
  Tensor components{};
  std::vector<int64_t> shape{};  ///< Of a stored frame.

  Tensor of(const Tensor& frame) const;
  /// `frame`, with that part replaced.
  Tensor into(const Tensor& frame, const Tensor& stored) const;
};

/// A time-dependent problem by multiple shooting. Every interval restarts from its stored frame,
/// so nothing is interpolated in time:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - Phi(w_k)
///
/// What the frames do not store is carried on from the interval before, and has no rows.
class Shooting final : public TrajectoryPhysics {
 public:
  struct Sweep {
    Tensor defect;
    Tensor correction;
  };

  Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames, StoredPart part = {});

  Tensor lift(const Tensor& prediction) const override { return map_->lift(prediction); }
  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override { return sweep(state).correction; }

  /// The correction, with the defect that is found on the way. Throws SolveFailure.
  Sweep sweep(const Tensor& state) const;

  /// The state whose defect is zero. Throws SolveFailure.
  Tensor solve() const;

 private:
  std::unique_ptr<FrameMap> map_;
  StoredPart part_;
  Tensor start_;  // The whole first frame.
};

/// The problem of models that predict the last frame alone. The state is (initial, w_1), and the
/// defect is its difference from (initial, Phi(initial)). That one direct solve is all there is to
/// the correction, and it serves every candidate. Prediction shape: [1, stored].
class FinalFrame final : public TrajectoryPhysics {
 public:
  FinalFrame(std::unique_ptr<FrameMap> map, const Tensor& initial, Frames frames,
             const StoredPart& part = {});

  Tensor lift(const Tensor& prediction) const override;
  /// Throws SolveFailure.
  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override { return -defect(state); }
  bool is_affine() const override { return true; }

 private:
  Shooting shooting_;
  mutable Tensor solution_;  // Computed on first use.
};

}  // namespace residua
