#pragma once

#include "equation/problem.hpp"

namespace residua {

/// Throws NotCovered if the coefficient of a second or higher derivative in space jumps along that
/// axis. Differentiated branch by branch, diff(a*u_x, x) then loses the continuity of its flux, and
/// the meshes would agree on the solution of another problem.
void require_no_interface(const Problem& problem);

}  // namespace residua
