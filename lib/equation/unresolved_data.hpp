#pragma once
// Data that no point of training falls on leave no residual, so neither training nor the estimate
// of its error can tell that they are missing.

#include <vector>

#include "equation/narrow_features.hpp"

namespace residua {

/// Throws InputError if a residual is large within a feature, or a slab between branches, that is
/// too thin for training, or around which its points do not gather.
void refuse_unresolved_data(const Problem& problem, const std::vector<NarrowFeature>& features);

}  // namespace residua
