#pragma once

#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// Whether a library's models lie on mesh nodes or scattered points: as its attribute `models_on`
/// says, or else if no grid can follow the problem. Throws InputError.
bool is_on_points(const Settings& attributes, const DeclaredProblem& declared);

/// The physics of such a library. The points' coordinates are inputs, named as the axes are.
std::unique_ptr<PhysicsFamily> make_point_family(const Settings& attributes,
                                                 DeclaredProblem declared,
                                                 at::IntArrayRef prediction);

}  // namespace residua
