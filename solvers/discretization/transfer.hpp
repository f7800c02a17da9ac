#pragma once
// Values from the points of one grid to those of another, or to any places. Tensors are float64.

#include <vector>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// sum_k weights[k] u[first + k]. On a periodic line it may reach past the ends.
struct Stencil {
  int64_t first = 0;
  std::vector<double> weights{};
};

/// A derivative of the polynomial through `count` points from `first`, at a `GridLine::position`.
Stencil lagrange(const GridLine& line, int64_t first, int count, double position, int order);

/// Takes values at a line's points to one of their derivatives at any places, each from the
/// polynomial through the `width` points around it.
class Interpolation {
 public:
  /// Shape of `places`: [m].
  Interpolation(const GridLine& line, const Tensor& places, int order, int width);

  /// Along one dimension, the line's points become the m places.
  Tensor operator()(const Tensor& values, int64_t dimension = 0) const;

  /// Those of each place's polynomial.
  const Tensor& points() const { return points_; }
  const Tensor& weights() const { return weights_; }

 private:
  Tensor points_;   // [width, m]
  Tensor weights_;  // [width, m]
};

/// Moves values between two lines of the same axis. Shapes: [from.points, k] -> [to.points, k].
using LineTransfer = Tensor (*)(const Tensor& values, const GridLine& from, const GridLine& to);

/// Along a periodic line, by `resample`. On centres, a cell's value goes to each of its parts, and
/// their mean comes back. On nodes, by polynomials of sixth order.
Tensor by_layout(const Tensor& values, const GridLine& from, const GridLine& to);

/// Between any two lines of cells, as the means of a line in each cell whose slope is limited. It
/// keeps the integral, and makes no new extremes.
Tensor by_cell_means(const Tensor& values, const GridLine& from, const GridLine& to);

/// By cubics through the nearest four points.
Tensor by_cubics(const Tensor& values, const GridLine& from, const GridLine& to);

/// By quintics through the nearest six.
Tensor by_quintics(const Tensor& values, const GridLine& from, const GridLine& to);

/// By the cubic spline with not-a-knot ends, through even points.
Tensor by_splines(const Tensor& values, const GridLine& from, const GridLine& to);

/// Between even nodes, as the straight line between the two ends plus a sine series, which is
/// padded with zeros or truncated. So a wall that is zero stays exactly zero, one that is not stays
/// visible, and truncation undoes padding.
Tensor by_sines(const Tensor& values, const GridLine& from, const GridLine& to);

/// Line by line. The grids' axes start at dimension `first` of the values.
Tensor transfer(const Tensor& values, const BoxGrid& from, const BoxGrid& to, int64_t first = 0,
                LineTransfer method = by_layout);

/// Periodic fields on another number of points, by padding their Fourier series with zeros or by
/// truncating it. Padding splits an even grid's Nyquist coefficient equally between the modes
/// +n/2 and -n/2, and truncation joins them again. Shapes: [..., n] -> [..., points], float64.
Tensor resample(const Tensor& fields, int64_t points);

}  // namespace residua
