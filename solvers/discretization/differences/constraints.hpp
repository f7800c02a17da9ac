#pragma once
// Differences need each field to have an equation of its own order, and on a wall its own
// conditions. Two common kinds of constraint have neither, and are restated so that they do.

#include <optional>

#include "equation/problem.hpp"

namespace residua::differences {

/// The same problem, or nothing if it has neither kind. Fields from `unknowns` on are given.
///
/// - u_x + v_y = 0, for a viscous flow with a pressure p, becomes the divergence of the equations
///   of momentum, with a term that damps u_x + v_y. On a wall, p takes the normal one of those
///   equations. This is the form of Henshaw, and of Johnston and Liu.
/// - Where psi has two conditions on a side and w has none, w takes the equation between them, in
///   which the second condition corrects psi's second derivative. This is Thom's condition.
///
/// Throws NotCovered for a flow whose sides or coefficients do not allow that.
std::optional<Problem> with_constraints_restated(Problem problem, int unknowns);

}  // namespace residua::differences
