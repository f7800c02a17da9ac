#pragma once

#include "equation/problem.hpp"

namespace residua {

/// Throws NotCovered if the coefficient of a second or higher derivative in space jumps along that
/// axis. Differentiated branch by branch, diff(a*u_x, x) then loses the continuity of its flux, and
/// the meshes would agree on the solution of another problem. `columns` counts a Scheme's.
void require_no_interface(const Problem& problem, int64_t columns = 0);

}  // namespace residua
