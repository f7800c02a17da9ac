#pragma once
// Which initial and boundary conditions a problem has, stated or not, and which it lacks.

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// Each field's highest order along an axis in the equations.
std::vector<int> equation_orders(const Problem& problem, int axis);

/// As `equation_orders`, but fields beyond one per equation are coefficients, which take no
/// conditions. Those of lowest order are taken to be such.
std::vector<int> orders_to_fix(const Problem& problem, int axis);

/// The conditions that hold whatever the network: where a transform does not depend on the output
/// on a side, it gives the field there, and perhaps derivatives across the side too.
std::vector<Family> imposed_conditions(const Problem& problem);

/// The problem for a classical solver: without data families and transforms, and with each imposed
/// condition as a family, unless one states it already.
Problem with_stated_conditions(Problem problem);

/// What the problem seems to lack for a unique solution, as sentences, each with a second line that
/// holds a remedy. It counts conditions against the equations' orders, which proves nothing.
std::vector<std::string> omissions(const Problem& problem);

}  // namespace residua
