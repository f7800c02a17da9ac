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

  /// Phi(w), which is not finite if the integrator blew up. Shapes: frame -> frame.
  virtual Tensor advance(const Tensor& w) = 0;

  /// Shapes: frame, frame. Throws SolveFailure if w lies beyond the integrator's stability limit.
  virtual Linearisation linearise(const Tensor& w, const Tensor& z) = 0;
};

/// A time-dependent problem by multiple shooting. Every interval restarts from its stored frame,
/// so nothing is interpolated in time:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - Phi(w_k)
class Shooting final : public TrajectoryPhysics {
 public:
  struct Sweep {
    Tensor defect;
    Tensor correction;
  };

  Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames);

  Tensor lift(const Tensor& prediction) const override { return map_->lift(prediction); }
  Tensor defect(const Tensor& state) const override;
  Tensor correction(const Tensor& state) const override { return sweep(state).correction; }

  /// The correction, with the defect that is found on the way. Throws SolveFailure.
  Sweep sweep(const Tensor& state) const;

  /// The state whose defect is zero. Throws SolveFailure.
  Tensor solve() const;

 private:
  std::unique_ptr<FrameMap> map_;
};

/// The problem of models that predict the last frame alone. The state is (initial, w_1), and the
/// defect is its difference from (initial, Phi(initial)). That one direct solve is all there is to
/// the correction, and it serves every candidate. Prediction shape: [1, stored].
class FinalFrame final : public TrajectoryPhysics {
 public:
  FinalFrame(std::unique_ptr<FrameMap> map, const Tensor& initial, Frames frames);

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
