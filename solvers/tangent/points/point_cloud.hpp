#pragma once

#include "equation/problem.hpp"

namespace residua {

/// Mesh nodes or scattered points in a problem's domain, joined by Delaunay's simplices.
class PointCloud {
 public:
  /// Shape: [n, dimension]. Throws InputError if some lie outside, or if they span no volume.
  PointCloud(const Problem& problem, Tensor points);

  const Tensor& points() const { return points_; }
  int64_t size() const { return points_.size(0); }
  /// Each point's share of the domain's area or volume. Shape: [n].
  const Tensor& weights() const { return weights_; }

  /// Along an axis of space: the mean slope of the simplices around each point.
  /// Shapes: [..., n] -> [..., n].
  Tensor slope(const Tensor& values, int axis) const;

  /// The function that is linear between values at the points, or at the `chosen` ones.
  /// Shapes: [n], and [any] int64 or undefined.
  Expression interpolant(const std::string& name, const Tensor& values, const Tensor& chosen) const;

 private:
  /// Shapes: [..., simplices] -> [..., n].
  Tensor summed_at_corners(const Tensor& values) const;

  Tensor points_;
  std::vector<int> axes_;  // Of the problem.
  Tensor box_;             // [2, dimension]
  Tensor simplices_;       // Those in the domain. [simplices, dimension + 1]
  Tensor volumes_;
  Tensor gradients_;  // Of their barycentric coordinates. [simplices, dimension + 1, dimension]
  Tensor around_;     // The volume of the simplices at each point.
  Tensor weights_;
};

}  // namespace residua
