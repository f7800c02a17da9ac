#pragma once

#include <vector>

#include "solvers/discretization/incompressible_flow.hpp"

namespace residua {

/// A steady, viscous IncompressibleFlow in a rectangle, with its velocity given on every side.
class EnclosedFlow {
 public:
  /// Throws NotCovered for any other problem, or if more fluid enters than leaves.
  explicit EnclosedFlow(const Problem& problem);

  const IncompressibleFlow& equations() const { return equations_; }
  const std::vector<Axis>& axes() const { return axes_; }

  /// One component of the velocity at places along a side. Shapes: [n] -> [n].
  Tensor wall_velocity(int component, const Side& side, const Tensor& places) const;

  /// The stream function, with u = psi_y and v = -psi_x, on the edge of the grid of nodes x by y,
  /// and zero inside. Shapes: [nx], [ny] -> [nx, ny].
  Tensor wall_stream(const Tensor& x, const Tensor& y) const;

 private:
  /// The flux out through each cell of the edge, anticlockwise from (x_min, y_min).
  Tensor outflow(const Tensor& x, const Tensor& y) const;

  IncompressibleFlow equations_;
  std::vector<Axis> axes_;
  std::vector<Program> walls_;  ///< By [axis, at_max, component].
};

}  // namespace residua
