#pragma once
// What a domain's boundary alone tells of a solution: it is singular at re-entrant corners and
// where one kind of condition gives way to another, and steep around small holes.

#include <vector>

#include "equation/thin_layers.hpp"

namespace residua {

struct BoundaryFeatures {
  /// Further inputs of a network, in about [-1, 1], of which the solution is smoother.
  std::vector<Expression> inputs{};
  /// Where points are to gather.
  std::vector<ThinLayer> layers{};
};

/// Corners are found in a plane only. A plain box has none, nor has a periodic domain.
BoundaryFeatures boundary_features(const Problem& problem);

}  // namespace residua
