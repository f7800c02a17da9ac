#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// Triangles or tetrahedra of order 1 or 2. A simplex lists its corners and then, at order 2, the
/// middles of its edges in VTK's order: 01, 12, 20, 03, 13, 23. Those lie on curved boundaries and
/// interfaces. Cells are positively oriented, and every node belongs to one.
/// Tensors are on the CPU: float64 coordinates, and int64 indices from 0.
struct Mesh {
  int order = 1;
  Tensor nodes{};  ///< Shape: [nodes, dimension].
  Tensor cells{};  ///< Shape: [cells, 3 or 6 in a plane, 4 or 10 in space].
  /// The whole boundary, named or not. The outward normal is to the right of an edge from corner 0
  /// to 1, and a triangle's corners run anticlockwise about it. Shape: [facets, 2 or 3; 3 or 6].
  Tensor facets{};
  Tensor facet_cells{};  ///< The cell that each facet bounds. Shape: [facets].
  /// The facets between cells of different regions, in either orientation.
  Tensor interfaces{};
  /// The facets of each of `Geometry::boundary_names`. Parts may overlap, or be empty.
  std::vector<Tensor> part_facets{};
  /// The cells of each of `Geometry::region_names`. Regions may overlap, or be empty.
  std::vector<Tensor> region_cells{};

  int dimension() const { return static_cast<int>(nodes.size(1)); }
};

/// How fine a mesh should be. An edge gets the least of the lengths that these ask for.
struct MeshRequest {
  int order = 2;
  /// The length of edges, or 0 for a twentieth of the domain's largest extent.
  double size = 0;
  /// Edges to a full turn of a curved boundary or interface.
  int edges_per_turn = 16;
  /// The length at re-entrant corners and edges, as a share of `size`.
  double corner_ratio = 1;
  /// How much the length grows per unit of distance from those corners, and from curved boundaries.
  double growth = 0.3;
  /// The length at a point, of which a plane uses two coordinates. It must not ask for a mesh.
  std::function<double(const std::array<double, 3>& point)> size_at{};
};

/// A rule for integrals: the sum of weights times values at the points.
struct Quadrature {
  Tensor points{};   ///< Shape: [n, dimension].
  Tensor weights{};  ///< Shape: [n].
  Tensor normals{};  ///< On a boundary, outward and of length 1. Shape: [n, dimension].
};

/// Gauss rules with `count` points along each direction of these cells or facets, cell by cell.
/// On straight ones they are exact to degree 2 count - dimension.
Quadrature cell_quadrature(const Mesh& mesh, const Tensor& cells, int count);
Quadrature facet_quadrature(const Mesh& mesh, const Tensor& facets, int count);

/// The same cells at order 1 or 2. Raising the order leaves edges straight.
Mesh with_order(const Mesh& mesh, int order);

/// Each cell cut into 4 or 8 through the middles of its edges, keeping its curved shape.
Mesh subdivided(const Mesh& mesh);

}  // namespace residua
