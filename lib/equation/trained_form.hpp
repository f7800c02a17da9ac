#pragma once
// A problem is written in its fields and parameters. A network has outputs and unknowns instead,
// and these functions rewrite the one in the other.

#include "equation/problem.hpp"

namespace residua {

/// With each transformed field's derivatives replaced by those of its transform. Throws
/// ExpressionError if that grows too large, which `read_problem` has ruled out for its own.
Expression through_transforms(const Expression& expression, const Problem& problem);

/// The same, with the outputs multiplied by their sizes, and learned parameter j written in its
/// free number, which stands as one more field, of index fields + j. The result must not be
/// differentiated along an axis.
Expression through_network(const Expression& expression, const Problem& problem);

/// The problem as a network meets it: every residual and score `through_network`, and each family
/// divided by its size. It has no transforms, sizes or learned parameters left.
Problem as_trained(const Problem& problem);

}  // namespace residua
