#pragma once
// Curved simplices, and their refinement. A child's shape is that of its part of the
// parent, so refining neither moves a boundary nor spoils the order of convergence. Every rank
// holds the whole mesh. Calls that use DMPlex need a live Runtime.

#include <functional>
#include <map>
#include <set>

#include "solvers/discretization/elements/lagrange.hpp"

namespace residua::elements {

/// Some corners of a cell, as bits: an edge, a facet or the cell itself.
using CornerSet = unsigned;
/// The same by their vertices, in rising order.
using VertexSet = std::vector<int64_t>;

struct ElementMesh {
  /// The tags of facets that are no boundary. Each interface has one of its own, from this down.
  static constexpr int64_t interior = -1;
  static constexpr int64_t first_interface = -2;

  Tensor cells{};  ///< Their vertices, in rising order. Shape: [cells, dimension + 1], int64.
  /// Where the nodes of `shape_basis` lie. Shape: [cells, nodes, dimension].
  Tensor shapes{};
  /// Of the facet opposite each corner. On the boundary it is an index of `patches`.
  Tensor tags{};
  /// The parts of the boundary, as in `Geometry::boundary_names`, that each patch belongs to.
  std::vector<std::vector<int>> patches{};
  /// By axis, the lengths that count as equal in choosing the longest edge.
  std::vector<double> units{};

  int dimension() const { return static_cast<int>(cells.size(1)) - 1; }
  int64_t size() const { return cells.size(0); }
  CornerSet whole_cell() const { return (2U << dimension()) - 1; }
  VertexSet vertices_of(int64_t cell, CornerSet corners) const;
  /// Some facets, and their edges. Shape: that of `tags`, bool.
  std::set<VertexSet> closure_of(const Tensor& is_chosen) const;

  /// Shape: [cells, dimension + 1, dimension].
  Tensor corners() const;
  /// Shape: [vertices, dimension].
  Tensor vertices() const;
  /// The same reference points in each cell. Shapes: [n, dimension + 1] -> [cells, n, dimension].
  Tensor points_at(const Tensor& barycentric) const;
  /// Of the straight cells. Shape: [cells].
  Tensor volumes() const;
  /// Shape: [cells], bool.
  Tensor is_straight() const;
  /// Whether the Jacobian comes near zero. Shape: [cells], bool.
  Tensor is_folded() const;
};

/// Its degree is high enough to follow a curved boundary to about 1e-10, and to 1e-6 in space.
Lagrange shape_basis(int dimension);

/// The DMPlex point of each CornerSet of each cell. Shape: [cells, 2^(dimension + 1)], int64.
Tensor plex_points(const ElementMesh& mesh);

struct Refinement {
  ElementMesh mesh;
  Tensor parents;  ///< Of its cells, in rising order.
};

/// Halves all edges of the marked cells or edges, and as many others as keep the mesh conforming,
/// by Plaza and Carey's skeleton-based refinement. Old vertices keep their numbers. DMPlex has this
/// method too, but takes minutes for a few thousand tetrahedra.
Refinement refined(const ElementMesh& mesh,
                   const std::vector<std::pair<int64_t, CornerSet>>& marks);
/// Shape: [cells], bool.
Refinement refined(const ElementMesh& mesh, const Tensor& is_marked);

/// Cuts edges at these shares of the way from their first vertex. The new vertices follow the old.
ElementMesh with_edges_cut(const ElementMesh& mesh, const std::map<VertexSet, double>& cuts);

/// Shapes: [n, dimension] -> [n, dimension].
using Projection = std::function<Tensor(const Tensor& points)>;

/// Lays these edges and triangles onto a surface, and blends that into the cells around them.
void bend(ElementMesh& mesh, const std::set<VertexSet>& entities, const Projection& project);

}  // namespace residua::elements
