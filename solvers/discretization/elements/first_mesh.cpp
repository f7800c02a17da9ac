#include "solvers/discretization/elements/first_mesh.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "equation/narrow_features.hpp"
#include "geometry/geometry.hpp"
#include "solvers/discretization/elements/interface_fitting.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::elements {
namespace {

/// Narrow data may take so many cells before the first solve.
constexpr int64_t most_first_cells = 20'000;

/// The vertices are renumbered without gaps.
ElementMesh untagged(const Tensor& cells, const Tensor& shapes, std::vector<double> units) {
  return {.cells = std::get<1>(at::_unique(cells, /*sorted=*/true, /*return_inverse=*/true)),
          .shapes = shapes,
          .tags = at::full_like(cells, ElementMesh::interior),
          .units = std::move(units)};
}

/// Kuhn's simplices in an even grid, which are alike on opposite faces. The axes may have unlike
/// units, so a short one gets more than its share of cells.
ElementMesh box_mesh(std::span<const Axis> axes, int64_t cells) {
  const auto d = static_cast<int>(axes.size());
  double longest = 0;
  for (const Axis& axis : axes) longest = std::max(longest, axis.max - axis.min);
  std::vector<Tensor> lines;
  std::vector<int64_t> shape;
  std::vector<double> units;
  for (const Axis& axis : axes) {
    const double length = axis.max - axis.min;
    const int64_t count = std::max<int64_t>(std::llround(cells * std::sqrt(length / longest)), 2);
    lines.push_back(at::linspace(axis.min, axis.max, count + 1, at::kDouble));
    shape.push_back(count + 1);
    units.push_back(length / count);
  }
  const Tensor points = grid_points(lines);
  const Tensor numbers = at::arange(points.size(0)).view(shape);
  Tensor origins = numbers;
  for (int a = 0; a < d; ++a) origins = origins.slice(a, 0, -1);
  std::vector<int64_t> paths;
  std::vector<int> order(d);
  std::iota(order.begin(), order.end(), 0);
  do {
    paths.push_back(0);
    for (const int a : order) paths.push_back(paths.back() + numbers.stride(a));
  } while (std::ranges::next_permutation(order).found);
  const Tensor all = (origins.reshape({-1, 1}) + at::tensor(paths, at::kLong)).view({-1, d + 1});

  const Tensor corners = points.index({all});
  ElementMesh mesh = untagged(all, shape_basis(d).points().matmul(corners), units);
  for (int part = 0; part < 2 * d; ++part) {
    const Tensor is_on = corners.select(2, part / 2) == lines[part / 2][part % 2 == 0 ? 0 : -1];
    mesh.tags.masked_fill_((is_on.sum(1, /*keepdim=*/true) == d).logical_and(~is_on), part);
    mesh.patches.push_back({part});
  }
  return mesh;
}

/// The corners of each simplex, in rising order.
std::vector<VertexSet> corner_sets(const Tensor& simplices, int64_t corners) {
  if (!simplices.defined() || simplices.numel() == 0) return {};
  const Tensor sorted = std::get<0>(simplices.slice(1, 0, corners).sort(1)).contiguous();
  std::vector<VertexSet> sets;
  const auto* first = sorted.const_data_ptr<int64_t>();
  sets.reserve(sorted.size(0));
  for (int64_t n = 0; n < sorted.size(0); ++n, first += corners) {
    sets.emplace_back(first, first + corners);
  }
  return sets;
}

/// From one of second order.
ElementMesh converted(const Mesh& given) {
  const int d = given.dimension();
  // The node between each two corners, in VTK's order.
  constexpr std::array<std::array<int64_t, 4>, 4> between = {
      {{0, 3, 5, 6}, {3, 1, 4, 7}, {5, 4, 2, 8}, {6, 7, 8, 3}}};
  const auto [cells, sorted_corners] = given.cells.slice(1, 0, d + 1).sort(1);
  const auto corner = sorted_corners.accessor<int64_t, 2>();
  const Lagrange quadratic(d, 2);
  std::vector<int64_t> order;
  for (int64_t c = 0; c < cells.size(0); ++c) {
    for (const Lagrange::Node& node : quadratic.nodes()) {
      std::vector<int64_t> ends;
      for (int k = 0; k <= d; ++k) ends.insert(ends.end(), node[k], corner[c][k]);
      order.push_back(between[ends[0]][ends[1]] + (ends[0] == ends[1] ? 0 : d - 2));
    }
  }
  const Tensor nodes = given.cells.gather(1, at::tensor(order, at::kLong).view_as(given.cells));
  const Tensor table = quadratic.tabulate(shape_basis(d).points());
  ElementMesh mesh =
      untagged(cells, table.matmul(given.nodes.index({nodes})), std::vector<double>(d, 1));

  std::vector<std::vector<int>> parts(given.facets.size(0));
  for (int part = 0; const Tensor& facets : given.part_facets) {
    for (const double facet : read_back(facets)) parts[static_cast<int64_t>(facet)].push_back(part);
    ++part;
  }
  std::map<VertexSet, int64_t> tags;
  for (const VertexSet& facet : corner_sets(given.interfaces, d)) {
    tags[facet] = ElementMesh::first_interface;
  }
  for (std::size_t f = 0; const VertexSet& facet : corner_sets(given.facets, d)) {
    tags[facet] = std::ranges::find(mesh.patches, parts[f]) - mesh.patches.begin();
    if (tags[facet] == std::ssize(mesh.patches)) mesh.patches.push_back(parts[f]);
    ++f;
  }
  auto tag = mesh.tags.accessor<int64_t, 2>();
  for (int64_t c = 0; const VertexSet& cell : corner_sets(given.cells, d + 1)) {
    for (int k = 0; k <= d; ++k) {
      VertexSet facet = cell;
      facet.erase(facet.begin() + k);
      if (const auto found = tags.find(facet); found != tags.end()) tag[c][k] = found->second;
    }
    ++c;
  }
  return mesh;
}

/// In order along the longest axis, so that each rank gets a slab.
ElementMesh in_slabs(ElementMesh mesh) {
  const Tensor middles = mesh.corners().mean(1);
  const auto axis = (middles.amax(0) - middles.amin(0)).argmax().item<int64_t>();
  const Tensor order = middles.select(1, axis).argsort(/*stable=*/true, 0);
  for (Tensor* each : {&mesh.cells, &mesh.shapes, &mesh.tags}) *each = each->index_select(0, order);
  return mesh;
}

ElementMesh geometry_mesh(const Geometry& geometry, int64_t cells) {
  const Frame& frame = geometry.frame();
  const bool is_plane = geometry.dimension() == 2;
  MeshRequest request{.edges_per_turn = is_plane ? 16 : 10, .growth = is_plane ? 0.4 : 0.6};
  for (int a = 0; a < geometry.dimension(); ++a) {
    request.size = std::max(request.size, (frame.upper[a] - frame.lower[a]) / cells);
  }
  // Too coarse a cell can fold over when it is bent.
  for (int tries = geometry.is_given_mesh() ? 1 : 3; tries > 0; --tries) {
    ElementMesh mesh = in_slabs(converted(geometry.mesh(request)));
    if (!geometry.is_given_mesh()) {
      const Tensor is_bent = (mesh.tags != ElementMesh::interior)
                                 .logical_and(mesh.is_straight().logical_not().unsqueeze(1));
      bend(mesh, mesh.closure_of(is_bent), [&](const Tensor& x) { return geometry.projected(x); });
    }
    if (!mesh.is_folded().any().item<bool>()) return mesh;
    request.edges_per_turn += request.edges_per_turn / 2;
    request.size *= 0.8;
  }
  throw NotCovered(
      "the mesh has a curved cell that folds over, as it does where shapes only touch");
}

/// Two degrees that both step over narrow data would agree on a wrong solution.
ElementMesh seeing_narrow_data(const WeakForm& form, ElementMesh mesh) {
  for (const NarrowFeature& feature : narrow_features(form.problem())) {
    const Tensor lengths = at::tensor(feature.lengths, at::kDouble).slice(0, form.first_axis());
    std::vector<double> ends;
    for (const CoordinateBox& box : feature.cells) {
      for (const Bounds& bounds : std::span(box).subspan(form.first_axis())) {
        ends.insert(ends.end(), {bounds.lower, bounds.upper});
      }
    }
    if (ends.empty()) continue;  // It lies between branches, which the mesh will follow.
    const Tensor steep = at::tensor(ends, at::kDouble).view({-1, 1, form.dimension(), 2});
    while (true) {
      const Tensor lower = mesh.shapes.amin(1);
      const Tensor upper = mesh.shapes.amax(1);
      const Tensor is_near = at::zeros({mesh.size()}, at::kBool);
      for (const Tensor& some : steep.split(256)) {
        is_near.logical_or_(
            (lower <= some.select(3, 1)).logical_and(upper >= some.select(3, 0)).all(2).any(0));
      }
      const Tensor is_coarse = is_near.logical_and((upper - lower > 8 * lengths).any(1));
      if (!is_coarse.any().item<bool>()) break;
      if (mesh.size() > most_first_cells) throw NotCovered("the data are too narrow for a mesh");
      mesh = refined(mesh, is_coarse).mesh;
    }
  }
  return mesh;
}

/// An edge at one end of a periodic axis, and where on it a vertex of the other end has its image.
struct LackingVertex {
  int64_t cell;
  CornerSet edge;
  double share;
};

std::vector<LackingVertex> lacking_vertices(const WeakForm& form, const ElementMesh& mesh, int a) {
  const Axis& axis = form.problem().axes[form.first_axis() + a];
  const Tensor vertices = mesh.vertices();
  const Tensor wanted = vertices.index({periodic_images(form, vertices, a) < 0});
  if (wanted.size(0) == 0) return {};
  wanted.select(1, a).neg_().add_(axis.min + axis.max);
  const Tensor corners = mesh.corners();
  const double length = axis.max - axis.min;
  const Tensor is_at_end =
      (corners.select(2, a) - (axis.min + axis.max) / 2).abs() > (0.5 - 1e-10) * length;
  std::vector<LackingVertex> found;
  for (int i = 0; i <= mesh.dimension(); ++i) {
    for (int j = i + 1; j <= mesh.dimension(); ++j) {
      const Tensor cells = (is_at_end.select(1, i) & is_at_end.select(1, j)).nonzero().flatten();
      const Tensor start = corners.select(1, i).index({cells}).unsqueeze(1);
      const Tensor edge = corners.select(1, j).index({cells}).unsqueeze(1) - start;
      const Tensor shares = ((wanted - start) * edge).sum(2) / edge.square().sum(2);
      const Tensor misses = (wanted - start - shares.unsqueeze(2) * edge).abs().amax(2);
      const Tensor is_on = (misses < 1e-10 * length) & (shares > 0) & (shares < 1);
      for (const Tensor& hit : is_on.nonzero().unbind()) {
        const auto row = hit[0].item<int64_t>();
        found.push_back({cells[row].item<int64_t>(), 1U << i | 1U << j,
                         shares[row][hit[1].item<int64_t>()].item<double>()});
      }
    }
  }
  return found;
}

}  // namespace

ElementMesh with_matching_seams(const WeakForm& form, ElementMesh mesh) {
  for (int pass = 0; pass < 64; ++pass) {
    std::vector<std::pair<int64_t, CornerSet>> halved;
    std::map<VertexSet, double> cuts;
    for (int a = 0; a < form.dimension(); ++a) {
      if (!form.is_seam({2 * a})) continue;
      for (const auto& [cell, edge, share] : lacking_vertices(form, mesh, a)) {
        if (std::abs(share - 0.5) < 1e-6) halved.emplace_back(cell, edge);
        cuts[mesh.vertices_of(cell, edge)] = share;
      }
    }
    if (cuts.empty()) break;
    mesh = halved.empty() ? with_edges_cut(mesh, cuts) : refined(mesh, halved).mesh;
  }
  return mesh;
}

ElementMesh first_mesh(const WeakForm& form, int64_t cells) {
  const Problem& problem = form.problem();
  const ElementMesh plain =
      problem.geometry ? geometry_mesh(*problem.geometry, cells)
                       : box_mesh(std::span(problem.axes).subspan(form.first_axis()), cells);
  const ElementMesh graded = with_matching_seams(form, seeing_narrow_data(form, plain));
  return with_matching_seams(form, fitted_to_branches(form, graded));
}

}  // namespace residua::elements
