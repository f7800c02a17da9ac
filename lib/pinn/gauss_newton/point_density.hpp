#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "equation/problem.hpp"

namespace residua {

/// A density of points that is a product over the axes, and adapts as in Lepage's VEGAS ("A new
/// algorithm for adaptive multidimensional integration"): each axis is cut into bins of equal
/// probability, whose edges move. So it finds layers and corners far thinner than uniform points
/// would see. It is float64 on the CPU, and holds for any bounds of the axes.
class PointDensity {
 public:
  /// Uniform, in the domain or on these sides.
  PointDensity(std::vector<Axis> axes, std::vector<Side> sides);

  struct Sample {
    Tensor points;   ///< Stratified. Shape: [n, axes].
    Tensor volumes;  ///< The uniform density over this one at each. Shape: [n].
  };
  Sample draw(int64_t count, const RandomStream& random) const;

  /// Moves part of the way towards a mixture of the uniform density and the one that these points
  /// have with these masses. Shapes: [n, axes] by rows, [n].
  void adapt(std::span<const double> points, std::span<const double> masses);

  /// In [0, 1]. Shape: [axes, bins + 1].
  const Tensor& edges() const { return edges_; }
  void set_edges(const Tensor& edges) { edges_.copy_(edges); }

 private:
  std::vector<Axis> axes_;
  std::vector<Side> sides_;
  Tensor edges_;
};

}  // namespace residua
