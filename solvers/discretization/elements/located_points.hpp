#pragma once

#include "core/multi_index.hpp"
#include "solvers/discretization/elements/element_space.hpp"

namespace residua::elements {

/// Points in the cells of isoparametric elements, where it evaluates functions. Needs no Runtime.
class LocatedPoints {
 public:
  /// A point just outside the cells goes with the nearest. Shape: [n, dimension].
  LocatedPoints(const NodeSet& nodes, const Tensor& points);

  /// The nodes of each point's cell. Shape: [n, basis], int64.
  const Tensor& nodes() const { return nodes_; }
  /// Their weights in a derivative along up to two axes of space. Shape: [n, basis].
  Tensor weights(const std::vector<int>& along = {}) const;
  /// Shapes: [..., nodes] -> [..., n].
  Tensor evaluate(const Tensor& nodal_values, const std::vector<int>& along = {}) const;

 private:
  Lagrange basis_;
  Tensor nodes_;
  Tensor places_;       // Of all nodes.
  Tensor barycentric_;  // [n, dimension + 1]
};

/// The axes of space in a derivative, each as often as its order. The problem's axes from
/// `first_axis` on are space.
std::vector<int> axes_in(const MultiIndex& orders, int first_axis);

}  // namespace residua::elements
