#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "solvers/reference/differences/stencil.hpp"

namespace residua {

/// Evenly spaced points along a problem's axes of space, of which there may be none. Both walls of
/// an axis are points; of two periodic ends, only the first. Tensors are float64.
class BoxGrid {
 public:
  /// No stencil is wider.
  static constexpr int64_t least_points = 8;

  /// `shape` has one count for each axis but time.
  BoxGrid(const Problem& problem, std::vector<int64_t> shape);

  const std::vector<Axis>& axes() const { return axes_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const { return c10::multiply_integers(shape_); }
  int64_t cells(std::size_t axis) const { return shape_[axis] - (axes_[axis].periodic ? 0 : 1); }
  bool is_periodic() const;
  /// With each cell cut into `factor`.
  std::vector<int64_t> refined_shape(int64_t factor) const;
  /// "65 x 48 points".
  std::string description() const;

  Tensor coordinates(std::size_t axis) const;
  /// The trapezoid rule. Shape: the grid's.
  Tensor weights() const;
  /// The same inside the box, and on its walls their own trapezoid rule.
  Tensor row_weights() const;

  /// Values on this grid at the points of another: by their Fourier series along a periodic axis,
  /// and otherwise to sixth order. The grid's axes start at dimension `first`.
  Tensor transfer(const Tensor& values, const std::vector<int64_t>& shape, int64_t first = 0) const;
  /// A derivative, to sixth order. `orders` are along the problem's axes. Shapes: the grid's.
  Tensor differentiate(const Tensor& values, const MultiIndex& orders) const;
  /// Whether the values have a step along an axis that is large beside them, and spans one cell.
  bool jumps(const Tensor& values, const MultiIndex& orders) const;

 private:
  differences::Line line(std::size_t axis) const;
  /// One axis's weights, shaped to broadcast over the grid.
  Tensor line_weights(std::size_t axis) const;

  int first_axis_;
  std::vector<Axis> axes_;
  std::vector<int64_t> shape_;
};

}  // namespace residua
