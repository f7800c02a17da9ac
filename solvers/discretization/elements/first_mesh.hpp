#pragma once

#include "solvers/discretization/elements/element_space.hpp"

namespace residua::elements {

/// A mesh of the form's domain with about so many cells along its longest axis, unless the user
/// gave one. It follows curved boundaries and every fixed place where the data change branch, and
/// is fine where they are narrow. Throws NotCovered, or InputError if Gmsh fails.
ElementMesh first_mesh(const WeakForm& form, int64_t cells);

/// Cut or refined until the two ends of each periodic axis have the same vertices, if that can be.
ElementMesh with_matching_seams(const WeakForm& form, ElementMesh mesh);

}  // namespace residua::elements
