#pragma once

#include "solvers/tangent/family.hpp"

namespace residua {

/// The physics of the problem file whose text is the attribute `problem`.
std::unique_ptr<PhysicsFamily> make_equation(const Settings& attributes,
                                             at::IntArrayRef prediction);

/// Time, if that problem has it, its axes of space, and a field axis if it has several fields.
std::vector<ArrayAxis> equation_axes(const Settings& attributes);

}  // namespace residua
