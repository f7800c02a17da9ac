#include "solvers/discretization/elements/interface_fitting.hpp"

#include <algorithm>
#include <bit>

#include "equation/interfaces.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::elements {
namespace {

/// A vertex moves to a crossing that lies within this share of an edge.
constexpr double snapping_share = 0.35;
/// One pass towards the curvature of a level set may refine so many cells.
constexpr int64_t most_refined_cells = 1000;

/// Where an edge crosses a level set.
struct Crossing {
  double share;
  std::vector<double> point;
};

/// Moves vertices of straight cells, where that keeps the shape of every boundary and interface.
class VertexMover {
 public:
  VertexMover(const WeakForm& form, const ElementMesh& mesh)
      : form_(form), mesh_(mesh), vertices_(mesh.vertices()), is_straight_(mesh.is_straight()) {}

  bool move(int64_t vertex, const Tensor& to) {
    const Tensor is_vertex = mesh_.cells == vertex;
    const Tensor around = is_vertex.any(1).nonzero().flatten();
    if (!is_straight_.index({around}).all().item<bool>()) return false;
    const Tensor from = vertices_[vertex].clone();
    const auto [before, gradients] = barycentric_gradients(around);

    // Each tagged facet at the vertex must stay in its plane, and be alone in it with its tag.
    const Tensor tags = mesh_.tags.index({around});
    const Tensor is_tagged = (tags != ElementMesh::interior) & ~is_vertex.index({around});
    const Tensor own_tags = tags.index({is_tagged});
    Tensor normals = gradients.index({is_tagged});
    normals = normals / normals.norm(2, 1, /*keepdim=*/true);
    const Tensor is_border =
        (normals.mm(normals.t()).abs() > 1 - 1e-9) & (own_tags != own_tags.unsqueeze(1));
    const auto is_seam = [&](double tag) {
      return tag >= 0 && form_.is_seam(mesh_.patches[static_cast<int64_t>(tag)]);
    };
    if ((normals.mv(to - from).abs() > 1e-9 * (to - from).norm()).any().item<bool>() ||
        is_border.any().item<bool>() || std::ranges::any_of(read_back(own_tags), is_seam)) {
      return false;
    }
    vertices_[vertex].copy_(to);
    if ((barycentric_gradients(around).first / before > 0.4).all().item<bool>()) return true;
    vertices_[vertex].copy_(from);
    return false;
  }

  ElementMesh moved() const {
    ElementMesh mesh = mesh_;
    const Tensor straight =
        shape_basis(mesh.dimension()).points().matmul(vertices_.index({mesh.cells}));
    mesh.shapes = at::where(is_straight_.view({-1, 1, 1}), straight, mesh.shapes);
    return mesh;
  }

 private:
  /// After the cells' determinants. Shapes: [n], [n, dimension + 1, dimension].
  std::pair<Tensor, Tensor> barycentric_gradients(const Tensor& cells) const {
    const Tensor corners = vertices_.index({mesh_.cells.index({cells})});
    const Tensor edges = corners.slice(1, 1) - corners.slice(1, 0, 1);
    const auto [determinants, inverses] = determinants_and_inverses(edges.permute({2, 1, 0}));
    const Tensor gradients = inverses.permute({2, 0, 1});
    return {determinants, at::cat({-gradients.sum(1, /*keepdim=*/true), gradients}, 1)};
  }

  const WeakForm& form_;
  const ElementMesh& mesh_;
  Tensor vertices_;
  Tensor is_straight_;
};

class LevelFitter {
 public:
  LevelFitter(const WeakForm& form, const Expression& level)
      : form_(form), level_(level), program_({level}, form.problem().parameters) {}

  /// Nothing if that takes too many cells.
  std::optional<ElementMesh> fit(ElementMesh mesh, int64_t tag) const {
    const bool is_region =
        form_.problem().geometry && (signs_on(mesh) == 0).sum().item<int64_t>() > mesh.dimension();
    if (is_region && crossings_in(mesh).empty()) return mesh;
    for (int pass = 0; pass < 12; ++pass) {
      const Tensor is_coarse = misses_curvature(mesh);
      if (!is_coarse.any().item<bool>()) break;
      if (is_coarse.sum().item<int64_t>() > most_refined_cells) return std::nullopt;
      mesh = refined(mesh, is_coarse).mesh;
    }
    mesh = cut_and_bent(mesh, tag);
    return mesh.is_folded().any().item<bool>() ? std::nullopt : std::optional(mesh);
  }

 private:
  /// Shapes: [..., dimension] -> [...].
  Tensor values(const Tensor& points) const {
    return program_(problem_points(form_, points.flatten(0, -2)), {})[0].reshape_as(
        points.select(-1, 0));
  }

  /// At the vertices, and zero where that is rounding beside its change along an edge.
  Tensor signs_on(const ElementMesh& mesh) const {
    const Tensor at_vertices = values(mesh.vertices());
    const Tensor at_corners = at_vertices.take(mesh.cells);
    const Tensor ranges = (at_corners.amax(1) - at_corners.amin(1)).nan_to_num(0, 0, 0);
    const Tensor scales =
        at::zeros_like(at_vertices)
            .scatter_reduce_(0, mesh.cells.flatten(),
                             ranges.repeat_interleave(mesh.dimension() + 1), "amax");
    return at_vertices.sign() * (at_vertices.abs() > 1e-7 * scales);
  }

  /// The cells near the level set in which it is far from linear.
  Tensor misses_curvature(const ElementMesh& mesh) const {
    const double share = mesh.dimension() == 2 ? 0.05 : 0.15;
    const Tensor nodes = Lagrange(mesh.dimension(), 2).points();
    const Tensor found = values(nodes.matmul(mesh.corners()));
    const Tensor bulges = (found - values(mesh.corners()).mm(nodes.t())).abs().amax(1);
    const Tensor least = found.amin(1);
    const Tensor most = found.amax(1);
    return (least < 2 * bulges) & (most > -2 * bulges) & (bulges > share * (most - least));
  }

  /// By bisection along the curved edges.
  std::map<VertexSet, Crossing> crossings_in(const ElementMesh& mesh) const {
    const int d = mesh.dimension();
    const Tensor signs = signs_on(mesh).take(mesh.cells);
    const Tensor found = (signs.unsqueeze(2) * signs.unsqueeze(1) < 0).triu().nonzero();
    if (found.size(0) == 0) return {};
    const Tensor cells = found.select(1, 0);
    const Tensor shapes = mesh.shapes.index({cells});
    const Tensor from = at::eye(d + 1, at::kDouble).index({found.select(1, 1)});
    const Tensor to = at::eye(d + 1, at::kDouble).index({found.select(1, 2)});
    const Tensor first_signs = signs.index({cells, found.select(1, 1)});
    const Tensor shares = at::full({found.size(0)}, 0.5, at::kDouble);
    Tensor points;
    for (int halving = 2; halving <= 48; ++halving) {
      const Tensor table = shape_basis(d).tabulate(from.lerp(to, shares.unsqueeze(1)));
      points = (table.unsqueeze(2) * shapes).sum(1);
      shares.add_(values(points).sign() * first_signs, std::ldexp(1, -halving));
    }
    const auto at = found.accessor<int64_t, 2>();
    std::map<VertexSet, Crossing> crossings;
    for (int64_t n = 0; n < found.size(0); ++n) {
      const double* point = points.const_data_ptr<double>() + n * d;
      crossings[mesh.vertices_of(at[n][0], 1U << at[n][1] | 1U << at[n][2])] = {
          shares.const_data_ptr<double>()[n], {point, point + d}};
    }
    return crossings;
  }

  ElementMesh snapped(const ElementMesh& mesh) const {
    const std::map<VertexSet, Crossing> crossings = crossings_in(mesh);
    std::multimap<double, std::pair<VertexSet, const Crossing*>>
        nearest;  // With its near end first.
    for (const auto& [edge, crossing] : crossings) {
      nearest.emplace(crossing.share, std::pair(edge, &crossing));
      nearest.emplace(1 - crossing.share, std::pair(VertexSet{edge[1], edge[0]}, &crossing));
    }
    VertexMover mover(form_, mesh);
    std::set<int64_t> moved;
    for (const auto& [share, near] : nearest) {
      const auto& [edge, crossing] = near;
      if (share > snapping_share) break;
      if (moved.contains(edge[0]) || moved.contains(edge[1])) continue;
      if (mover.move(edge[0], at::tensor(crossing->point, at::kDouble))) moved.insert(edge[0]);
    }
    return mover.moved();
  }

  /// By Newton's method, within any face of the box that a point lies on.
  Tensor projected(Tensor points) const {
    const Problem& problem = form_.problem();
    const Tensor placed = problem_points(form_, points);
    std::vector<Expression> slopes;
    std::vector<Tensor> is_free;
    for (int a = form_.first_axis(); a < std::ssize(problem.axes); ++a) {
      slopes.push_back(level_.along(a));
      is_free.push_back((placed.select(1, a) != problem.axes[a].min) &
                        (placed.select(1, a) != problem.axes[a].max));
    }
    const Program gradient_of(slopes, problem.parameters);
    for (int iteration = 0; iteration < 8; ++iteration) {
      const Tensor gradient =
          at::stack(gradient_of(problem_points(form_, points), {}), 1) * at::stack(is_free, 1);
      const Tensor steps = gradient * (values(points) / gradient.square().sum(1)).unsqueeze(1);
      points = points - steps.nan_to_num(0, 0, 0);
    }
    return points;
  }

  ElementMesh cut_and_bent(const ElementMesh& given, int64_t tag) const {
    ElementMesh mesh = snapped(given);
    std::map<VertexSet, double> cuts;
    for (const auto& [edge, crossing] : crossings_in(mesh)) cuts[edge] = crossing.share;
    mesh = with_edges_cut(mesh, cuts);

    // The interface lies between cells whose middles differ in sign.
    const Tensor is_above = values(mesh.corners().mean(1)) > 0;
    const Tensor is_on = signs_on(mesh).take(mesh.cells) == 0;
    const int d = mesh.dimension();
    const Tensor facets = plex_points(mesh).index_select(
        1, int64_t{mesh.whole_cell()} - at::pow(2, at::arange(d + 1)));
    const Tensor above =
        facets.flatten().bincount(is_above.repeat_interleave(d + 1).to(at::kDouble));
    const Tensor is_new = (above.take(facets) == 1) & (mesh.tags == ElementMesh::interior) &
                          (is_on.sum(1, /*keepdim=*/true) - is_on.to(at::kLong) == d);
    std::set<VertexSet> bent = mesh.closure_of(is_new);
    Tensor is_fixed = mesh.tags != ElementMesh::interior;
    for (int64_t patch = 0; patch < std::ssize(mesh.patches); ++patch) {
      const std::vector<int>& parts = mesh.patches[patch];
      if (!parts.empty() && parts.front() < 2 * d) is_fixed &= mesh.tags != patch;
    }
    // A thin cell may fold over. It then stays as it was, and refinement makes up for that.
    const Tensor unbent = mesh.shapes;
    for (int tries = 0; tries < 8; ++tries) {
      for (const VertexSet& fixed : mesh.closure_of(is_fixed)) bent.erase(fixed);
      mesh.shapes = unbent;
      bend(mesh, bent, [&](const Tensor& points) { return projected(points); });
      is_fixed = mesh.is_folded().unsqueeze(1).expand_as(mesh.tags);
      if (!is_fixed.any().item<bool>()) break;
    }
    mesh.tags = mesh.tags.masked_fill(is_new, tag);
    return mesh;
  }

  const WeakForm& form_;
  Expression level_;
  Program program_;
};

}  // namespace

ElementMesh fitted_to_branches(const WeakForm& form, ElementMesh mesh) {
  std::vector<Expression> levels;
  const auto add_those_of = [&](const Expression& expression) {
    for (const Expression& level : level_sets(expression)) {
      const std::vector<int> axes = axes_named(level);
      const auto is_it = [&](const Expression& other) { return are_same(level, other); };
      if (!axes.empty() && axes.front() >= form.first_axis() && std::ranges::none_of(levels, is_it))
        levels.push_back(level);
    }
  };
  // A facet has one set of conditions, but quadrature sees a branch within a cell.
  for (const Condition& condition : form.conditions()) {
    if (condition.where) add_those_of(where_less(*condition.where, 0, 1, 0));
  }
  const int64_t needed = std::ssize(levels);
  for (const Family& family : form.problem().families) add_those_of(family.residual);
  for (int64_t k = 0; k < std::ssize(levels); ++k) {
    const auto fitted =
        LevelFitter(form, levels[k]).fit(mesh, ElementMesh::first_interface - 1 - k);
    if (!fitted && k < needed) throw NotCovered("no mesh could follow the `where` of a condition");
    mesh = fitted.value_or(mesh);
  }
  return mesh;
}

}  // namespace residua::elements
