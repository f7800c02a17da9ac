#pragma once
// A flux that jumps puts a delta function into its divergence. The conditions on interfaces account
// for that where it is a plain term of an equation, inside the domain. Anywhere else no residual
// shows it, and it would be lost.

#include <optional>

#include "equation/problem.hpp"

namespace residua {

/// Whether an expression jumps at a fixed place inside the domain, or within one of its sides. With
/// an axis, only a place that the axis crosses counts.
bool jumps_within(const Expression& expression, const Problem& problem, std::optional<Side> side,
                  std::optional<int> axis = {});

/// The end of its axis at which a divergence has a point load, which is then neither inside the
/// domain nor outside it. One at the last instant has no effect, and does not count.
std::optional<Side> side_with_load(const Divergence& term, const Problem& problem);

/// Throws InputError for a delta function in a condition, on a side, or within a function or a
/// product of such.
void refuse_lost_jumps(const Problem& problem);

}  // namespace residua
