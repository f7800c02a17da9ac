#pragma once
// Distinct points on two or three axes, with a value at each, made ready to interpolate over a box.
// Tensors are float64, on the CPU. What cannot be done throws std::domain_error, whose text
// completes "the points ...".

#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// For coordinates of order 1. Shapes: [n, axes] -> [any, axes + 1], int64.
Tensor delaunay_simplices(const Tensor& points);

class ScatteredData {
 public:
  /// Shapes: [n, axes], [n]; [2, axes] for the lower and the upper corner of the box.
  ScatteredData(const Tensor& points, Tensor values, const Tensor& box);

  /// The half-spaces of their convex hull, moved out by two mean spacings, and by at most a tenth
  /// of their extent. As `TableLabel::reach`.
  Tensor reach() const;

  struct Triangulation {
    Tensor points;
    Tensor values;
    Tensor simplices;  ///< Delaunay's. Shape: [any, axes + 1], int64.
  };
  /// With further points where the box's faces are beyond the hull, at values from planes fitted to
  /// their neighbours.
  Triangulation triangulated() const;

  struct Grid {
    std::vector<Tensor> nodes;
    Tensor values;
  };
  /// Their polyharmonic spline, a plane plus a sum of w_i |x - x_i|^3, on a grid over the box that
  /// is fine enough for a cubic spline to meet the data within a thousandth of their range.
  Grid resampled() const;

 private:
  /// Distances are taken in coordinates of order 1.
  Tensor scaled(const Tensor& points) const { return (points - origin_) / units_; }
  double spacing() const;

  Tensor points_;
  Tensor values_;
  Tensor origin_;
  Tensor units_;
  Tensor box_;
  Tensor hull_;  // Unit normals and offsets, in scaled coordinates.
};

}  // namespace residua
