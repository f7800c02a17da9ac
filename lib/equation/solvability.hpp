#pragma once
// What a problem's own expressions show of whether it has a solution worth finding.

#include <optional>
#include <string>

#include "equation/problem.hpp"

namespace residua {

/// Whether fields of zero satisfy every equation and condition, and nothing is observed.
bool is_solved_by_zero(const Problem& problem);
inline constexpr const char* remedy_for_zero =
    "add a source or a condition that is not zero; for an eigenfunction, fix its size, as by its "
    "slope on one side";

/// Why there is no solution, with a second line that holds a remedy, if an equation is
/// div F + f = 0, the conditions give F on all sides, and the two integrals do not cancel. So it
/// is for Poisson's equation between insulated walls, or for a flow with an inlet and no outlet.
std::optional<std::string> flux_imbalance(const Problem& problem);

}  // namespace residua
