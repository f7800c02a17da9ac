#pragma once

#include "io/solution_file.hpp"
#include "solvers/discretization/elements/located_points.hpp"

namespace residua::elements {

/// Fields at the nodes of finite elements, at some times. Needs no Runtime.
struct ElementSolution {
  NodeSet nodes;
  /// The fields, and the rates of those that are of second order in time.
  std::vector<Derivative> components;
  Tensor times;   ///< Shape: [frames], with one frame if it is steady.
  Tensor values;  ///< Shape: [frames, components, nodes].

  /// As a GridSolution keeps it, and back. Throws std::invalid_argument unless the arrays fit.
  std::vector<NamedTensor> arrays() const;
  static ElementSolution from(const std::vector<NamedTensor>& arrays);

  /// The component of which a derivative is one in space alone, if any.
  std::optional<int> component_for(const Problem& problem, const Derivative& derivative) const;
  /// Such a derivative, of at most second order in space. Shape: [frames, points].
  Tensor at(const LocatedPoints& points, const Problem& problem,
            const Derivative& derivative) const;
};

}  // namespace residua::elements
