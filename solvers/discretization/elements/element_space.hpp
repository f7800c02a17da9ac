#pragma once

#include "solvers/discretization/elements/element_mesh.hpp"
#include "solvers/discretization/elements/weak_form.hpp"

namespace residua::elements {

/// The nodes of continuous Lagrange elements of one degree.
struct NodeSet {
  Lagrange basis;
  Tensor cells{};   ///< Their nodes. Shape: [cells, basis.size()], int64.
  Tensor points{};  ///< Shape: [nodes, dimension].
};

/// The unknowns of a weak form on a mesh. The cells are isoparametric: their shapes have the degree
/// of the fields.
class ElementSpace {
 public:
  /// The form and the mesh must outlive it. Throws NotCovered if the mesh differs between the two
  /// ends of a periodic axis.
  ElementSpace(const WeakForm& form, const ElementMesh& mesh, int degree);

  const WeakForm& form() const { return form_; }
  const ElementMesh& mesh() const { return mesh_; }
  int64_t size() const { return size_; }

  /// Those of the full degree.
  const NodeSet& nodes() const { return nodes_.front(); }
  const NodeSet& nodes_of(int component) const;
  /// The index in a state of a component's value at each of its nodes. Shape: [nodes], int64.
  const Tensor& unknowns_of(int component) const { return unknowns_[component]; }

  /// The components at `nodes()`. Shapes: [size] -> [components, nodes].
  Tensor nodal_values(const Tensor& w) const;

 private:
  const WeakForm& form_;
  const ElementMesh& mesh_;
  std::vector<NodeSet> nodes_;  // Then the pressure's.
  std::vector<Tensor> unknowns_;
  int64_t size_ = 0;
};

/// Points in space as points of the problem at its first time, exactly on any face of the box that
/// they lie within rounding of. Shapes: [n, dimension] -> [n, axes].
Tensor problem_points(const WeakForm& form, const Tensor& points);

/// Pairs of points that differ only in lying at the two ends of an axis of space: for each point at
/// an end the index of its image, or -1 if it has none. The others have their own. Shape: [n].
Tensor periodic_images(const WeakForm& form, const Tensor& points, int axis);

}  // namespace residua::elements
