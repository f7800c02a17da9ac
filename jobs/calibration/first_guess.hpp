#pragma once

#include "jobs/calibration/least_squares.hpp"

namespace residua::fitting {

/// Finds the missing numbers from nothing, and the signs of the scales. It frees those that the
/// examples can tell apart. Throws InputError or SolveFailure if no values give a solution.
Hypothesis first_guess(const ExampleFit& fit, const Hypothesis& start);

}  // namespace residua::fitting
