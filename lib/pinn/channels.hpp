#pragma once

#include <vector>

#include "equation/expression.hpp"
#include "nets/jet_shape.hpp"

namespace residua {

/// The fewest channels from which these expressions can be evaluated. Where the highest derivatives
/// along several axes enter them only through one fixed linear combination, as in u_t - nu u_xx,
/// that combination is collapsed to one channel. The first of its weights is 1.
JetShape channels_for(const std::vector<Expression>& expressions, const Parameters& parameters);

}  // namespace residua
