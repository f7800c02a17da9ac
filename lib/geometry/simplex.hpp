#pragma once

#include <array>
#include <vector>

#include "geometry/vec3.hpp"

namespace residua {

using Barycentric = std::array<double, 4>;

/// The corners of a simplex's edges, in the order of `Mesh`. Of dimension d, it has the first
/// d (d + 1) / 2.
inline constexpr std::array<std::array<int, 2>, 6> simplex_edges{
    {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}}};

constexpr int edge_count(int dimension) { return dimension * (dimension + 1) / 2; }

/// A segment, triangle or tetrahedron of second order: the image of
/// F(l) = sum_i l_i corner_i + sum_ij 4 l_i l_j bulge_ij.
struct Simplex {
  int dimension = 1;
  bool is_curved = false;
  std::array<Vec3, 4> corners{};
  /// By edge, how far its middle is from that of its chord.
  std::array<Vec3, 6> bulges{};

  Vec3 at(const Barycentric& l) const;
  Barycentric centre() const;
  /// Of the corners, and then of the middles of edges.
  Barycentric node(int k) const;
  /// The derivatives of F towards each corner from the first.
  std::array<Vec3, 3> tangents(const Barycentric& l) const;
  /// The measure that it would have with those tangents everywhere.
  double density(const Barycentric& l) const;
  /// The same with its orientation, for a cell.
  double signed_density(const Barycentric& l) const;
  double measure() const;
  double diameter() const;
  /// Of a facet, with length 1.
  Vec3 normal(const Barycentric& l) const;

  /// Of a segment or a triangle, its point nearest to p.
  Barycentric nearest(const Vec3& p) const;
  /// Of a cell, the l with F(l) = p. Some of it is negative if p lies outside.
  Barycentric inverse(const Vec3& p) const;
  /// The point for one of the unit cube, such that uniform ones give uniform ones.
  Barycentric from_cube(const Vec3& u) const;
};

/// Those whose nodes a matrix of a mesh lists, of either order.
std::vector<Simplex> simplices_of(const Tensor& nodes, const Tensor& rows, int dimension);

}  // namespace residua
