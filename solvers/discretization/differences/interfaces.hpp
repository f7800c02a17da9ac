#pragma once
// Planes across which the equations change their branch. A grid has a node on either side of each,
// and jump conditions take the place of the equations there.

#include <vector>

#include "equation/problem.hpp"

namespace residua::differences {

/// The increasing places, inside an axis, at which an equation or an initial value changes its
/// branch whatever the other coordinates.
std::vector<double> planes_across(const Problem& problem, int axis);

/// What an equation of some order along an axis keeps continuous across a plane: its flux, the flux
/// of that flux, and so on down to a field. `diff(k*u_x, x)` gives k u_x and u, and
/// `w_xxxx - diff(shear, x)` gives w_xxx - shear, w_xx, w_x and w.
std::vector<Expression> continuous_quantities(Expression equation, int field, int axis, int order);

}  // namespace residua::differences
