#pragma once
// A problem is written in its fields and parameters. A network has outputs and unknowns instead,
// and these functions rewrite the one in the other.

#include "equation/problem.hpp"

namespace residua {

/// By field: `net`, or the field itself without a transform, is offset + size x the network's
/// output. A field that is not listed has size 1 or offset 0.
struct OutputScales {
  std::map<int, double> sizes{};
  std::map<int, double> offsets{};
};

/// A learned parameter's z is this multiple of its unknown. An optimizer moves every number by
/// about the learning rate, and at that pace one number trails the thousands that reshape a field.
inline constexpr double unknown_pace = 5;

/// With each transformed field's derivatives replaced by those of its transform. Throws
/// ExpressionError if that grows too large, which `read_problem` has ruled out for its own.
Expression through_transforms(const Expression& expression, const Problem& problem);

/// The same, with the outputs scaled, and learned parameter j written in its
/// free number, which stands as one more field, of index fields + j. The result must not be
/// differentiated along an axis.
Expression through_network(const Expression& expression, const Problem& problem,
                           const OutputScales& scales);

/// The problem as a network meets it: every residual and score `through_network`, and each family
/// divided by its size. It has no transforms, sizes or learned parameters left.
Problem as_trained(const Problem& problem, const OutputScales& scales);

// The same two with the problem's own sizes.
inline Expression through_network(const Expression& expression, const Problem& problem) {
  return through_network(expression, problem, {.sizes = problem.output_sizes});
}
inline Problem as_trained(const Problem& problem) {
  return as_trained(problem, {.sizes = problem.output_sizes});
}

}  // namespace residua
