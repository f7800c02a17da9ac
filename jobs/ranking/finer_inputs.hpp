#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// The family of a library: `kind.make`, unless the attribute `input_points` says that its inputs
/// lie on a finer grid than its predictions. Proxies and solutions are then found from those
/// inputs, and taken to the models' grid, where the models are compared. So no model is charged for
/// what lies between its points. Defects are still those of the models' grid. Throws InputError.
std::unique_ptr<PhysicsFamily> make_library_family(const PhysicsKind& kind,
                                                   const Settings& attributes,
                                                   at::IntArrayRef prediction);

/// That attribute, for inputs with these points along the axes of space.
Value input_points_of(at::IntArrayRef points);

}  // namespace residua
