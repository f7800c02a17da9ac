#pragma once
// A conservation law is trained as it is for as long as its solution is smooth, and with a little
// viscosity from the window in which a front forms.

#include "pinn/gauss_newton/solution.hpp"

namespace residua {

/// After a visit: gives this window and all later ones viscosity, if it has a front and none yet.
void capture_shocks(Solution& solution, int64_t window);

/// Before a pass over the windows: halves their viscosity, if all are fitted well at the present
/// one.
void sharpen_shocks(Solution& solution);

/// About how far viscosity has moved the fields, relative to their variation. It is 0 without any,
/// and large if the equations do not say how a shock moves.
double viscous_error(const Problem& problem, const std::vector<FittedWindow>& windows);

}  // namespace residua
