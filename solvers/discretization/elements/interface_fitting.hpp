#pragma once

#include "solvers/discretization/elements/element_space.hpp"

namespace residua::elements {

/// The mesh with facets wherever an equation, an initial value or a condition changes branch at a
/// fixed place. Near vertices move there, other edges are cut, and the facets are then bent.
ElementMesh fitted_to_branches(const WeakForm& form, ElementMesh mesh);

}  // namespace residua::elements
