#pragma once

#include <vector>

#include "equation/narrow_features.hpp"

namespace residua {

/// The pieces between an expression's branches that are thin: slabs between planes that are close,
/// and small loops and thin strips of other level sets.
std::vector<NarrowFeature> thin_pieces(const Expression& expression, const Parameters& parameters,
                                       const CoordinateBox& domain);

}  // namespace residua
