#pragma once
// The product rule, taken branch by branch, loses the jump of a flux. A scheme that expands the
// equations would then converge to the solution of another problem.

#include <functional>

#include "equation/problem.hpp"

namespace residua {

/// Whether a scheme imposes the jump conditions where a function of the coordinates is zero.
using IsTreated = std::function<bool(const Expression& level)>;

/// Throws NotCovered if something inside `diff` jumps, at a fixed place, across the ends of a
/// periodic axis or at a value of a field, unless that is treated. The equations may read `columns`
/// further coordinates.
void require_continuous_fluxes(const Problem& problem, const IsTreated& is_treated = {},
                               int64_t columns = 0);

}  // namespace residua
