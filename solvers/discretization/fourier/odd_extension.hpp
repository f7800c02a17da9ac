#pragma once

#include "equation/problem.hpp"
#include "solvers/discretization/fourier/evolution.hpp"

namespace residua {

/// Checks that the problem is the restriction of a periodic one, by odd extension along each axis
/// of space that is not periodic itself. Throws NotCovered unless, on those axes,
///
///  - the boundary families say that every field is zero on both walls, and nothing else;
///  - the equations are at most of second order, so that this is all that they need;
///  - the initial state is zero on the walls;
///  - reflecting a solution oddly in either wall gives a solution.
///
/// Identities between expressions are tested at fixed pseudo-random points.
void require_periodic_extension(const Problem& problem, const Evolution& evolution);

}  // namespace residua
