#pragma once

#include <memory>

#include "rank/physics.hpp"

namespace residua {

/// The map Phi from one stored frame to the next: a fixed number of an integrator's steps.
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

/// The frames w_0, ..., w_K of a trajectory on a uniform grid.
struct Frames {
  int64_t count = 0;   ///< K + 1.
  double spacing = 0;  ///< Dt.
  double cell = 0;     ///< The quadrature weight of each entry of a frame.
};

/// A time-dependent problem by multiple shooting. Every interval restarts from its stored frame,
/// so nothing is interpolated in time:
///
///     r_0 = w_0 - initial        r_{k+1} = w_{k+1} - Phi(w_k)
///
/// The task is the last frame. State shape: [K + 1, frame].
class Shooting final : public Physics {
 public:
  Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames);

  Tensor lift(const Tensor& prediction) const override { return map_->lift(prediction); }
  Tensor task(const Tensor& state) const override { return state[frames_.count - 1]; }
  Tensor weights() const override { return at::full_like(initial_, frames_.cell); }
  Tensor defect(const Tensor& state) const override;
  /// |r_0|^2 + Dt sum_{k >= 1} |r_k|^2.
  double energy(const Tensor& defect) const override;
  Tensor correction(const Tensor& state) const override;

  /// The state whose defect is zero. Throws SolveFailure.
  Tensor solve() const;

 private:
  void require_state(const Tensor& state) const;

  std::unique_ptr<FrameMap> map_;
  Tensor initial_;
  Frames frames_;
};

}  // namespace residua
