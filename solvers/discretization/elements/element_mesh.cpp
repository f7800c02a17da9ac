#include "solvers/discretization/elements/element_mesh.hpp"

#include <petscdmplex.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "solvers/petsc/handles.hpp"

namespace residua::elements {
namespace {

using Plex = Owned<DM, DMDestroy>;

/// Its points are the cells, then the vertices, then all else.
Plex plex_of(const ElementMesh& mesh) {
  const Tensor cells = mesh.cells.to(c10::CppTypeToScalarType<PetscInt>()).contiguous();
  const Tensor vertices = (mesh.vertices() / at::tensor(mesh.units, at::kDouble)).contiguous();
  const int d = mesh.dimension();
  Plex plex;
  check(DMPlexCreateFromCellListPetsc(PETSC_COMM_SELF, d, mesh.size(), vertices.size(0), d + 1,
                                      PETSC_TRUE, cells.const_data_ptr<PetscInt>(), d,
                                      vertices.const_data_ptr<double>(), plex.put()));
  return plex;
}

std::span<const PetscInt> cone_of(DM plex, PetscInt point) {
  PetscInt size = 0;
  const PetscInt* cone = nullptr;
  check(DMPlexGetConeSize(plex, point, &size));
  check(DMPlexGetCone(plex, point, &cone));
  return {cone, static_cast<std::size_t>(size)};
}

/// The corners of a point in the closure of a cell, whose vertices are the points `corners`. It is
/// entered in `points` under them, with its own closure.
CornerSet enter_closure(DM plex, PetscInt point, const VertexSet& corners, int64_t* points) {
  const std::span<const PetscInt> cone = cone_of(plex, point);
  CornerSet set = cone.empty() ? 1U << (std::ranges::find(corners, point) - corners.begin()) : 0;
  for (const PetscInt part : cone) set |= enter_closure(plex, part, corners, points);
  points[set] = point;
  return set;
}

Tensor points_in(DM plex, const ElementMesh& mesh) {
  const Tensor points = at::zeros({mesh.size(), mesh.whole_cell() + 1}, at::kLong);
  for (int64_t c = 0; c < mesh.size(); ++c) {
    VertexSet corners = mesh.vertices_of(c, mesh.whole_cell());
    for (int64_t& vertex : corners) vertex += mesh.size();
    enter_closure(plex, c, corners, points.data_ptr<int64_t>() + c * points.size(1));
  }
  return points;
}

/// A part of a cell: its vertices, and where they lie in that cell.
struct ChildCell {
  int64_t parent = 0;
  std::map<int64_t, Barycentric> corners{};
};

Tensor parents_of(const std::vector<ChildCell>& children) {
  std::vector<int64_t> parents(children.size());
  std::ranges::transform(children, parents.begin(), &ChildCell::parent);
  return at::tensor(parents, at::kLong);
}

ElementMesh mesh_of(const ElementMesh& parent, const std::vector<ChildCell>& children) {
  const int d = parent.dimension();
  const auto parent_tags = parent.tags.accessor<int64_t, 2>();
  std::vector<int64_t> vertices;
  std::vector<int64_t> tags;
  std::vector<double> places;
  for (const ChildCell& child : children) {
    for (const auto& [vertex, place] : child.corners) {
      vertices.push_back(vertex);
      places.insert(places.end(), place.begin(), place.begin() + d + 1);
      tags.push_back(ElementMesh::interior);
      for (int k = 0; k <= d; ++k) {
        const auto is_on_it = [&](const auto& c) { return c.first == vertex || c.second[k] == 0; };
        if (std::ranges::all_of(child.corners, is_on_it))
          tags.back() = parent_tags[child.parent][k];
      }
    }
  }
  ElementMesh mesh = parent;
  mesh.cells = at::tensor(vertices, at::kLong).view({-1, d + 1});
  mesh.tags = at::tensor(tags, at::kLong).view({-1, d + 1});
  mesh.shapes = parent.shapes.index_select(0, parents_of(children));
  const Lagrange basis = shape_basis(d);
  const Tensor corners = at::tensor(places, at::kDouble).view({-1, d + 1, d + 1});
  const Tensor is_new = (corners != at::eye(d + 1, at::kDouble)).flatten(1).any(1);
  for (const Tensor& some : is_new.nonzero().flatten().split(1024)) {
    const Tensor table = basis.tabulate(basis.points().matmul(corners.index({some})));
    mesh.shapes.index_put_({some}, table.bmm(mesh.shapes.index({some})));
  }
  return mesh;
}

/// By edge: its new vertex, and the share of the way at which that lies.
using NumberedCuts = std::map<VertexSet, std::pair<int64_t, double>>;

/// Cutting in the order of the new vertices gives the same facets on both of their sides. A plane
/// triangle with all edges cut becomes four like it.
void add_pieces(const ChildCell& cell, const NumberedCuts& cuts, std::vector<ChildCell>& pieces) {
  std::map<int64_t, VertexSet> edges;  // By their new vertex.
  ChildCell middle{.parent = cell.parent};
  for (const auto& [from, start] : cell.corners) {
    for (const auto& [to, end] : cell.corners) {
      const auto cut = from < to ? cuts.find({from, to}) : cuts.end();
      if (cut == cuts.end()) continue;
      const auto [vertex, share] = cut->second;
      edges[vertex] = cut->first;
      for (int k = 0; k < 4; ++k) middle.corners[vertex][k] = std::lerp(start[k], end[k], share);
    }
  }
  if (edges.empty()) return pieces.push_back(cell);
  if (cell.corners.size() == 3 && edges.size() == 3) {
    pieces.push_back(middle);
    for (const auto& corner : cell.corners) {
      ChildCell& piece = pieces.emplace_back(middle);
      std::erase_if(piece.corners, [&](const auto& other) {
        return std::ranges::count(edges.at(other.first), corner.first) == 0;
      });
      piece.corners.insert(corner);
    }
    return;
  }
  for (const int64_t dropped : edges.begin()->second) {
    ChildCell piece = cell;
    piece.corners.erase(dropped);
    piece.corners.insert(*middle.corners.begin());
    add_pieces(piece, cuts, pieces);
  }
}

Refinement cut_into_pieces(const ElementMesh& mesh, const NumberedCuts& cuts) {
  std::vector<ChildCell> pieces;
  for (int64_t c = 0; c < mesh.size(); ++c) {
    ChildCell whole{.parent = c};
    for (int k = 0; const int64_t vertex : mesh.vertices_of(c, mesh.whole_cell())) {
      whole.corners[vertex][k++] = 1;
    }
    add_pieces(whole, cuts, pieces);
  }
  return {mesh_of(mesh, pieces), parents_of(pieces)};
}

/// The edges among some corners.
std::vector<int64_t> edges_within(CornerSet corners) {
  std::vector<int64_t> edges;
  for (CornerSet some = 3; some <= corners; ++some) {
    if (std::popcount(some) == 2 && (some & corners) == some) edges.push_back(some);
  }
  return edges;
}

}  // namespace

Lagrange shape_basis(int dimension) { return {dimension, dimension == 2 ? 6 : 4}; }

VertexSet ElementMesh::vertices_of(int64_t cell, CornerSet corners) const {
  const auto all = cells.accessor<int64_t, 2>();
  VertexSet found;
  for (int k = 0; k <= dimension(); ++k) {
    if (corners >> k & 1) found.push_back(all[cell][k]);
  }
  return found;
}

std::set<VertexSet> ElementMesh::closure_of(const Tensor& is_chosen) const {
  const Tensor chosen = is_chosen.nonzero();
  const auto facets = chosen.accessor<int64_t, 2>();
  std::set<VertexSet> entities;
  for (int64_t f = 0; f < chosen.size(0); ++f) {
    for (CornerSet some = 1; some < whole_cell(); ++some) {
      if (std::has_single_bit(some) || (some >> facets[f][1] & 1)) continue;
      entities.insert(vertices_of(facets[f][0], some));
    }
  }
  return entities;
}

Tensor ElementMesh::corners() const {
  const Lagrange basis = shape_basis(dimension());
  std::vector<int64_t> nodes(dimension() + 1);
  for (int k = 0; k <= dimension(); ++k) nodes[k] = basis.corner(k);
  return shapes.index_select(1, at::tensor(nodes, at::kLong));
}

Tensor ElementMesh::vertices() const {
  return at::zeros({cells.max().item<int64_t>() + 1, dimension()}, at::kDouble)
      .index_copy_(0, cells.flatten(), corners().flatten(0, 1));
}

Tensor ElementMesh::points_at(const Tensor& barycentric) const {
  return shape_basis(dimension()).tabulate(barycentric).matmul(shapes);
}

Tensor ElementMesh::volumes() const {
  const Tensor edges = corners().diff(1, 1).permute({1, 2, 0});
  return determinants_and_inverses(edges).first.abs() / (dimension() == 2 ? 2 : 6);
}

Tensor ElementMesh::is_straight() const {
  const Tensor bulges = (shapes - shape_basis(dimension()).points().matmul(corners())).abs();
  return (bulges.amax(1) <= 1e-13 * shapes.abs().amax({0, 1})).all(1);
}

Tensor ElementMesh::is_folded() const {
  const Lagrange basis = shape_basis(dimension());
  const Tensor jacobians = at::einsum("rqn,cna->arcq", {basis.gradients(basis.points()), shapes});
  const Tensor determinants = determinants_and_inverses(jacobians).first;
  return ~(determinants / determinants.mean(1, /*keepdim=*/true) > 0.05).all(1);
}

Tensor plex_points(const ElementMesh& mesh) {
  const PetscLock lock;
  return points_in(plex_of(mesh).get(), mesh);
}

Refinement refined(const ElementMesh& mesh,
                   const std::vector<std::pair<int64_t, CornerSet>>& marks) {
  const Tensor points = plex_points(mesh);
  const auto count = points.max().item<int64_t>() + 1;
  const Tensor ends = at::zeros({count, 2}, at::kLong);
  for (const int64_t edge : edges_within(mesh.whole_cell())) {
    const auto bits = static_cast<CornerSet>(edge);
    const std::vector<int64_t> corners{std::countr_zero(bits), std::bit_width(bits) - 1};
    ends.index_copy_(0, points.select(1, edge), mesh.cells.index_select(1, at::tensor(corners)));
  }
  const Tensor vertices = mesh.vertices() / at::tensor(mesh.units, at::kDouble);
  const Tensor lengths = vertices.index({ends}).diff(1, 1).square().sum({1, 2});
  const Tensor longest_first = lengths.argsort(/*stable=*/true, 0, /*descending=*/true);

  const Tensor is_cut = at::zeros({count}, at::kBool);
  const auto point_of = points.accessor<int64_t, 2>();
  for (const auto& [cell, corners] : marks) {
    for (const int64_t edge : edges_within(corners)) {
      is_cut.data_ptr<bool>()[point_of[cell][edge]] = true;
    }
  }
  // A triangle that has any edge cut has its longest one cut too.
  std::vector<Tensor> by_corners;
  for (CornerSet corners = 7; corners <= mesh.whole_cell(); ++corners) {
    if (std::popcount(corners) != 3) continue;
    by_corners.push_back(points.index_select(1, at::tensor(edges_within(corners))));
  }
  const Tensor triangles = at::cat(by_corners);
  const Tensor longest = longest_first.take(longest_first.argsort().take(triangles).amin(1));
  for (Tensor lacking; !lacking.defined() || lacking.numel() > 0;) {
    lacking = longest.masked_select(is_cut.take(triangles).any(1) & ~is_cut.take(longest));
    is_cut.index_fill_(0, lacking, true);
  }

  const Tensor cut_ends = ends.index({longest_first.masked_select(is_cut.take(longest_first))});
  const auto end_of = cut_ends.accessor<int64_t, 2>();
  NumberedCuts cuts;
  for (int64_t k = 0; k < cut_ends.size(0); ++k) {
    cuts[{end_of[k][0], end_of[k][1]}] = {vertices.size(0) + k, 0.5};
  }
  return cut_into_pieces(mesh, cuts);
}

Refinement refined(const ElementMesh& mesh, const Tensor& is_marked) {
  const auto flags = is_marked.accessor<bool, 1>();
  std::vector<std::pair<int64_t, CornerSet>> marks;
  for (int64_t c = 0; c < mesh.size(); ++c) {
    if (flags[c]) marks.emplace_back(c, mesh.whole_cell());
  }
  return refined(mesh, marks);
}

ElementMesh with_edges_cut(const ElementMesh& mesh, const std::map<VertexSet, double>& cuts) {
  NumberedCuts numbered;
  auto last = mesh.cells.max().item<int64_t>();
  for (const auto& [edge, share] : cuts) numbered[edge] = {++last, share};
  return cut_into_pieces(mesh, numbered).mesh;
}

void bend(ElementMesh& mesh, const std::set<VertexSet>& entities, const Projection& project) {
  const int d = mesh.dimension();
  const Lagrange basis = shape_basis(d);
  const Tensor nodes = basis.points();
  for (int count = 2; count <= d; ++count) {
    const Tensor before = mesh.shapes;
    mesh.shapes = before.clone();
    for (CornerSet corners = 1; corners < mesh.whole_cell(); ++corners) {
      if (std::popcount(corners) != count) continue;
      std::vector<int64_t> around;
      for (int64_t c = 0; c < mesh.size(); ++c) {
        if (entities.contains(mesh.vertices_of(c, corners))) around.push_back(c);
      }
      if (around.empty()) continue;
      // Szabo's blending: a node moves as a point of the entity does, times the ratio of the
      // entity's bubble function at the two.
      const Tensor is_end = at::pow(2, at::arange(d + 1)).bitwise_and(int64_t{corners}) > 0;
      const auto bubble = [&](const Tensor& at) { return at::where(is_end, at, 1.0).prod(1); };
      const Tensor moved = (bubble(nodes) > 0).nonzero().flatten();
      const Tensor own = nodes.index({moved}) * is_end;
      const Tensor feet = (own + (1 - own.sum(1, /*keepdim=*/true)) / count) * is_end;
      const Tensor cells = at::tensor(around, at::kLong);
      const Tensor places = basis.tabulate(feet).matmul(before.index({cells}));
      const Tensor shifts = project(places.flatten(0, 1)).view_as(places) - places;
      mesh.shapes.index_put_({cells.unsqueeze(1), moved},
                             shifts * (bubble(own) / bubble(feet)).unsqueeze(1),
                             /*accumulate=*/true);
    }
  }
}

}  // namespace residua::elements
