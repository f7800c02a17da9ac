#pragma once

#include "solvers/tangent/substeps.hpp"
#include "solvers/tangent/two_field/system.hpp"

namespace residua {

/// Classical RK4 over one frame interval, for frames too far apart for one trapezoidal step.
ExplicitScheme two_field_runge_kutta(const TwoFieldSystem& system, double interval);

}  // namespace residua
