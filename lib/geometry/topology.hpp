#pragma once
// What follows from a mesh's cells.

#include <vector>

#include "geometry/mesh.hpp"

namespace residua {

/// Facets, as in `Mesh`, with the cell that each bounds.
struct CellFacets {
  Tensor facets{};
  Tensor cells{};
};

/// The boundary of some of a mesh's cells, facing outwards.
CellFacets facets_around(const Mesh& mesh, const Tensor& cells);

/// For each row of `wanted`, the row of `facets` that has the same corners, or -1.
Tensor matching_facets(const Tensor& facets, const Tensor& wanted, int dimension);

/// A mesh that has only its order, nodes, cells and regions, with its cells oriented, its facets
/// found and its unused nodes dropped. Each part is given as facets of its own, of which those
/// inside the domain are left out.
Mesh assembled(Mesh mesh, const std::vector<Tensor>& parts);

}  // namespace residua
