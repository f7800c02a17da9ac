#pragma once

#include <span>
#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// Where the points of an axis lie between its two ends.
enum class PointLayout {
  nodes,     ///< On both ends, and between them.
  open,      ///< As nodes, without the far end.
  periodic,  ///< The same, where the far end repeats the near one.
  centres    ///< In the middle of each cell.
};

/// The points along one axis. Tensors are float64.
struct GridLine {
  double min = 0;
  double max = 1;
  int64_t points = 1;
  PointLayout layout = PointLayout::nodes;
  /// The coordinates of nodes that are not evenly spaced, or else empty.
  std::vector<double> places{};
  /// The first node of each piece but the first. Two pieces each have a node where they meet, and
  /// no stencil reaches across.
  std::vector<int64_t> breaks{};

  bool operator==(const GridLine&) const = default;

  bool is_periodic() const { return layout == PointLayout::periodic; }
  double length() const { return max - min; }
  int64_t cells() const { return points - (layout == PointLayout::nodes ? 1 : 0); }
  /// The mean width of a cell, in any arithmetic.
  template <class Number = double>
  Number spacing() const {
    return Number(length()) / Number(static_cast<double>(cells()));
  }

  /// The distance of point i from `min`, in spacings. Of even points, i may lie beyond the ends.
  double position(int64_t i) const;
  /// The first point of the piece that holds point i, and the one after its last.
  std::pair<int64_t, int64_t> piece_of(int64_t i) const;
  /// Shapes: [points].
  Tensor coordinates() const;
  /// The trapezoid rule, or on centres the midpoint rule.
  Tensor weights() const;
};

/// The product of some lines, of which there may be none. Arrays on it are row-major.
struct BoxGrid {
  std::vector<GridLine> lines{};

  bool operator==(const BoxGrid&) const = default;

  std::vector<int64_t> shape() const;
  /// With one more axis, for the values at each point.
  std::vector<int64_t> shape(int64_t fields) const;
  int64_t size() const { return c10::multiply_integers(shape()); }

  /// The same box and layouts with other numbers of even points, or with each cell cut in `factor`.
  BoxGrid with_shape(at::IntArrayRef points) const;
  BoxGrid refined(int64_t factor) const;

  /// Every point, after `leading` columns of zeros. Shape: [size, leading + lines], by columns.
  Tensor points(int64_t leading = 0) const;
  /// Shape: the grid's.
  Tensor weights() const;
  /// The same for each of several fields. Shape: `shape(fields)`.
  Tensor weights(int64_t fields) const { return weights().unsqueeze(-1).expand(shape(fields)); }

  /// "65 x 48 points", or "128 cells on a length of 2".
  std::string description() const;
};

/// From the origin, with the same layout along every axis.
BoxGrid even_grid(at::IntArrayRef shape, const std::vector<double>& lengths, PointLayout layout);

/// Along some of a problem's axes: periodic where they are, and otherwise on nodes.
BoxGrid grid_over(std::span<const Axis> axes, at::IntArrayRef shape);
/// The same with a number of cells, which all axes share.
BoxGrid grid_of_cells(std::span<const Axis> axes, int64_t cells);

/// All but time.
std::span<const Axis> space_axes(const Problem& problem);

}  // namespace residua
