#pragma once
// Narrow features as training meets them. Each has coordinates of its own, in which it is about 1
// across. Functions of those are further inputs of a network, and points are gathered around it, as
// many at each scale of distance.

#include <vector>

#include "core/random.hpp"
#include "equation/level_function.hpp"
#include "equation/narrow_features.hpp"

namespace residua {

/// It is where all of these are near zero: one for a sheet, and two for a spot in a plane. They
/// name coordinates alone.
using ThinLayer = std::vector<Expression>;

/// Without duplicates, or features whose place or width is learned.
std::vector<ThinLayer> thin_layers(const std::vector<NarrowFeature>& features,
                                   const Problem& problem);

/// Where along each axis a feature is narrow and stays in place. A feature that is curved, or
/// moves, is not.
bool is_confined(const NarrowFeature& feature, int axis);

/// Functions in about [-1, 1] of which the solutions near a layer are smooth: the logarithm of the
/// distance, the fundamental solution of Laplace's equation, and the direction, each rounded off
/// within the layer. They repeat along periodic axes.
std::vector<Expression> layer_inputs(const ThinLayer& layer, const Problem& problem);

/// Gathers points of a box around its layers. Tensors are float64 on the CPU.
class LayerSampler {
 public:
  /// For points within these axes, or on these of their sides.
  LayerSampler(const std::vector<ThinLayer>& layers, const std::vector<Axis>& axes,
               const std::vector<Side>& sides);

  /// Whether no layer is in the box, or none is thin there.
  bool is_idle() const { return targets_.empty(); }
  /// Moves every other point towards a layer, within any face of the box that it lies on. Returns
  /// about how much volume each then stands for, over what it did. Shapes: [n, axes] -> [n].
  Tensor gather(Tensor& points, RandomStream random) const;

 private:
  struct Target {
    std::vector<LevelFunction> across{};
    double volume = 1;  ///< Of the box, in the layer's coordinates.
    double scales = 0;  ///< asinh of the greatest distance.
  };

  Tensor moved_to(const Target& target, const Tensor& points, RandomStream& random) const;

  std::vector<Axis> axes_;
  std::vector<Target> targets_;
};

}  // namespace residua
