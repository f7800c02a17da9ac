#pragma once

#include "solvers/tangent/equation/formed_case.hpp"
#include "solvers/tangent/ladder.hpp"

namespace residua {

/// A case that `is_cavity`, by its stream function on grids that cluster at the walls. That costs
/// far less than differences of the velocity and the pressure, and keeps its order beside a lid.
Ladder cavity_ladder(const FormedCase& formed);

}  // namespace residua
