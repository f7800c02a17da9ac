#pragma once
// Where a mesh's boundary makes solutions singular or steep.

#include <functional>
#include <vector>

#include "geometry/geometry.hpp"
#include "geometry/simplex.hpp"

namespace residua {

/// The outward normal of a facet, by its index, at one of its points.
using FacetNormal = std::function<Vec3(int64_t facet, const Barycentric& at)>;

struct Kinks {
  std::vector<Corner> corners{};      ///< In a plane.
  std::vector<Simplex> re_entrant{};  ///< Edges, which in a plane have no length.
};

/// Where the normal turns by over `least_turn` from one facet to the next.
Kinks kinks_of(const Mesh& mesh, const FacetNormal& normal, double least_turn);

/// For each closed piece of the boundary that the domain surrounds, the centroid of what it
/// encloses, and the radius of a disk or ball of that measure.
std::vector<Hole> holes_of(const Mesh& mesh);

}  // namespace residua
