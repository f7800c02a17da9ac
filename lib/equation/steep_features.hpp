#pragma once

#include <vector>

#include "equation/narrow_features.hpp"

namespace residua {

/// Where one smooth function of the coordinates is steep, found by halving cells. Shortens
/// `wave_lengths` instead, if those places are too many to list.
std::vector<NarrowFeature> steep_features(const Expression& function, const Parameters& parameters,
                                          const CoordinateBox& domain, std::size_t cell_limit,
                                          std::vector<double>& wave_lengths);

/// Adds a feature, joined with those whose boxes it meets.
void join_feature(std::vector<NarrowFeature>& features, NarrowFeature feature);

}  // namespace residua
