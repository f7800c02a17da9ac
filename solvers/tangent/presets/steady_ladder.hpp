#pragma once

#include "solvers/discretization/elliptic/equation.hpp"
#include "solvers/tangent/ladder.hpp"

namespace residua {

/// The ladder of one case of reaction-diffusion or Darcy flow.
///
/// A medium that jumps stays on its own grid: a coarser one may close a channel, and a finer one
/// cannot know where between two entries a jump lies. The other face average shows what that costs.
Ladder steady_ladder(const SteadyEquation& equation);

}  // namespace residua
