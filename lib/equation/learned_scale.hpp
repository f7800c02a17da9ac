#pragma once

#include "equation/problem.hpp"

namespace residua {

/// If every term of a residual has a learned factor, as in c T_t + k T, training could shrink them
/// all and leave nothing of the equation. Returns it over the root mean square of those factors,
/// each relative to its guess, which has the same solutions. Any other comes back as it is.
Expression without_learned_scale(const Expression& residual, const Problem& problem);

}  // namespace residua
