#include "geometry/topology.hpp"

#include <algorithm>
#include <map>

#include "geometry/simplex.hpp"

namespace residua {
namespace {

/// A facet's corners in rising order.
using FacetKey = std::array<int64_t, 3>;

FacetKey key_of(const auto& node_at, int dimension) {
  FacetKey key{node_at(0), node_at(1), dimension == 3 ? node_at(2) : -1};
  std::ranges::sort(key);
  return key;
}

/// By facet of a cell, its nodes at order 2.
const std::vector<std::vector<int>>& local_facets(int dimension) {
  static const std::vector<std::vector<int>> triangle{{0, 1, 3}, {1, 2, 4}, {2, 0, 5}};
  static const std::vector<std::vector<int>> tetrahedron{
      {0, 2, 1, 6, 5, 4}, {0, 1, 3, 4, 8, 7}, {1, 2, 3, 5, 9, 8}, {0, 3, 2, 7, 9, 6}};
  return dimension == 2 ? triangle : tetrahedron;
}

Tensor oriented_cells(const Mesh& mesh) {
  const int dimension = mesh.dimension();
  Tensor cells = mesh.cells.clone();
  auto cell = cells.accessor<int64_t, 2>();
  const std::vector<Simplex> simplices = simplices_of(mesh.nodes, cells, dimension);
  for (int64_t i = 0; i < cells.size(0); ++i) {
    if (simplices[i].signed_density(simplices[i].centre()) >= 0) continue;
    std::swap(cell[i][0], cell[i][1]);
    if (mesh.order == 1) continue;
    std::swap(cell[i][dimension + 2], cell[i][dimension + 3]);
    if (dimension == 3) std::swap(cell[i][7], cell[i][8]);
  }
  return cells;
}

Tensor interfaces_of(const Mesh& mesh) {
  Tensor found = mesh.facets.narrow(0, 0, 0);
  for (const Tensor& region : mesh.region_cells) {
    const Tensor around = facets_around(mesh, region).facets;
    const Tensor known = at::cat({mesh.facets, found});
    found = at::cat({found, around.index({matching_facets(known, around, mesh.dimension()) < 0})});
  }
  return found;
}

}  // namespace

CellFacets facets_around(const Mesh& mesh, const Tensor& cells) {
  struct Entry {
    FacetKey key;
    int64_t cell;
    const std::vector<int>* nodes;
  };
  const int dimension = mesh.dimension();
  const auto node = mesh.cells.accessor<int64_t, 2>();
  const auto chosen = cells.accessor<int64_t, 1>();
  std::vector<Entry> entries;
  entries.reserve((dimension + 1) * cells.size(0));
  for (int64_t i = 0; i < cells.size(0); ++i) {
    for (const std::vector<int>& local : local_facets(dimension)) {
      const auto node_at = [&](int k) { return node[chosen[i]][local[k]]; };
      entries.push_back({key_of(node_at, dimension), chosen[i], &local});
    }
  }
  std::ranges::sort(entries, {}, &Entry::key);
  const int width = dimension + (mesh.order == 2 ? edge_count(dimension - 1) : 0);
  std::vector<int64_t> nodes;
  std::vector<int64_t> owners;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    if ((i > 0 && entries[i - 1].key == entry.key) ||
        (i + 1 < entries.size() && entries[i + 1].key == entry.key)) {
      continue;
    }
    for (int k = 0; k < width; ++k) nodes.push_back(node[entry.cell][(*entry.nodes)[k]]);
    owners.push_back(entry.cell);
  }
  return {at::tensor(nodes).view({std::ssize(owners), width}), at::tensor(owners)};
}

Tensor matching_facets(const Tensor& facets, const Tensor& wanted, int dimension) {
  const auto key_in = [&](const at::TensorAccessor<int64_t, 2>& rows, int64_t i) {
    return key_of([&](int k) { return rows[i][k]; }, dimension);
  };
  const auto given = facets.accessor<int64_t, 2>();
  const auto asked = wanted.accessor<int64_t, 2>();
  std::map<FacetKey, int64_t> rows;
  for (int64_t i = 0; i < facets.size(0); ++i) rows.emplace(key_in(given, i), i);
  std::vector<int64_t> found(wanted.size(0), -1);
  for (int64_t i = 0; i < wanted.size(0); ++i) {
    if (const auto row = rows.find(key_in(asked, i)); row != rows.end()) found[i] = row->second;
  }
  return at::tensor(found);
}

Mesh assembled(Mesh mesh, const std::vector<Tensor>& parts) {
  const Tensor used = mesh.cells.flatten().bincount({}, mesh.nodes.size(0)).nonzero().flatten();
  const Tensor numbers =
      at::full({mesh.nodes.size(0)}, -2, at::kLong).index_copy_(0, used, at::arange(used.size(0)));
  mesh.nodes = mesh.nodes.index_select(0, used);
  mesh.cells = numbers.take(mesh.cells);
  mesh.cells = oriented_cells(mesh);
  const CellFacets boundary = facets_around(mesh, at::arange(mesh.cells.size(0)));
  mesh.facets = boundary.facets;
  mesh.facet_cells = boundary.cells;
  mesh.interfaces = interfaces_of(mesh);
  for (const Tensor& part : parts) {
    const Tensor rows = matching_facets(mesh.facets, numbers.take(part), mesh.dimension());
    mesh.part_facets.push_back(std::get<0>(at::_unique(rows.index({rows >= 0}))));
  }
  return mesh;
}

}  // namespace residua
