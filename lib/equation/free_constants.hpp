#pragma once
// Fields that a problem determines only up to a constant, as it usually does a pressure.

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// The fields of which every residual names only derivatives in space. The constant is then free at
/// each time, which an initial condition does not change. A condition on the field's value, an
/// observation of it or a transform pins it.
std::vector<std::string> fields_with_free_constants(const Problem& problem);

/// The values of expressions, with the mean at each time taken from those that such a constant
/// shifts. Shapes: [E, n], [n, axes] -> [E, n], all float64 on the CPU.
Tensor without_free_constants(const Problem& problem, const std::vector<Expression>& expressions,
                              const Tensor& values, const Tensor& points);

}  // namespace residua
