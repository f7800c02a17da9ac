#pragma once

#include <vector>

#include "equation/problem.hpp"
#include "nets/jet_shape.hpp"

namespace residua {

/// The fewest channels from which these expressions can be evaluated. Where the highest derivatives
/// along several axes enter them only through one fixed linear combination, as in u_t - nu u_xx,
/// that combination is collapsed to one channel. The first of its weights is 1.
JetShape channels_for(const std::vector<Expression>& expressions, const Parameters& parameters);

/// Throws InputError if a problem's derivatives need more channels than a jet has, or if mixed ones
/// of a high order meet a coefficient that jumps. `root` holds the problem's settings.
void require_trainable_derivatives(const Problem& problem, const Settings& root);

}  // namespace residua
