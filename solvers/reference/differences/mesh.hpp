#pragma once

#include <petscdm.h>

#include <array>

#include "solvers/petsc/handles.hpp"
#include "solvers/reference/differences/scheme.hpp"
#include "solvers/reference/differences/stencil.hpp"

namespace residua::differences {

using Vector = Owned<Vec, VecDestroy>;
using Matrix = Owned<Mat, MatDestroy>;

/// A node's number along each of a mesh's two lines.
using Node = std::array<int, 2>;

/// A uniform mesh on a DMDA, with a scheme's components at each node. It always has two lines; one
/// that the problem lacks has a single node. Ranks own slabs of the first, so that a vector is
/// ordered [first line, second line, component] on any number of them.
class Mesh {
 public:
  /// `cells` is along each axis, and at least `stencil_reach + 1` per rank. Collective.
  Mesh(const Scheme& scheme, int cells, MPI_Comm comm);
  /// The same with a number of its own for each line.
  Mesh(const Scheme& scheme, std::array<int, 2> cells, MPI_Comm comm);

  MPI_Comm comm() const { return comm_; }
  DM dm() const { return dm_.get(); }
  int cells(int line = 0) const { return cells_.at(line); }
  const std::array<Line, 2>& lines() const { return lines_; }
  /// The nodes' coordinates along a line. Shape: [nodes].
  Tensor coordinates(int line) const;

  /// This rank's nodes, in the order of its part of a vector.
  std::vector<Node> owned_nodes() const;
  /// Where a component lies in a vector with ghosts. The node is within `stencil_reach` of an owned
  /// one, and not wrapped around a periodic line.
  PetscInt ghosted_index(const Node& node, int component) const;

  /// A vector of zeros.
  Vector make_vector() const;
  /// A whole vector, on every rank. Shape: [nodes, nodes, components]. Collective.
  Tensor gather(Vec vector) const;
  /// The inverse of `gather`.
  Vector distribute(const Tensor& whole) const;

 private:
  MPI_Comm comm_;
  std::array<int, 2> cells_;
  int components_;
  std::array<Line, 2> lines_{};
  Owned<DM, DMDestroy> dm_;
  std::array<PetscInt, 2> first_ghost_{};
  PetscInt ghosted_width_ = 0;
};

}  // namespace residua::differences
