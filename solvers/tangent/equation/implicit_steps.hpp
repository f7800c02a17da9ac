#pragma once

#include "solvers/tangent/equation/box_equations.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {

/// Implicit steps for equations that march, with frames of the shape [grid, components] that lie
/// `interval` apart. They have no limit of stability, and need a live Runtime.
ExplicitScheme implicit_steps(std::shared_ptr<BoxEquations> equations, double interval);

}  // namespace residua
