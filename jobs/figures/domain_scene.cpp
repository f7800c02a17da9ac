#include "jobs/figures/domain_scene.hpp"

#include <algorithm>
#include <numeric>

#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

Mesh drawn_mesh(const Geometry& geometry) { return with_order(geometry.base_mesh(), 2); }

/// Simplices of order 2 as several flat ones. Shapes: [n, 3 or 6] -> [any, 2 or 3, dimension].
Tensor flattened(const Mesh& mesh, const Tensor& simplices) {
  const Tensor nodes = mesh.nodes.index({simplices});  // [n, 3 or 6, dimension]
  if (simplices.size(1) == 6) {
    const Tensor quarters = at::tensor({0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5}, at::kLong);
    return nodes.index_select(1, quarters).view({-1, 3, mesh.dimension()});
  }
  // Short enough to show where a condition on part of a side ends.
  constexpr int64_t pieces = 16;
  const Tensor s = at::linspace(0, 1, pieces + 1, at::kDouble);
  const Tensor basis = at::stack({(1 - s) * (1 - 2 * s), s * (2 * s - 1), 4 * s * (1 - s)}, 1);
  const Tensor along = basis.matmul(nodes);
  return at::stack({along.slice(1, 0, -1), along.slice(1, 1)}, 2).flatten(0, 1);
}

/// The faces of a box, each as pieces in the plane of its first two axes, or as the two ends of its
/// only one. Those of further axes have none.
Tensor pieces_of_face(std::span<const Axis> axes, const Side& side) {
  constexpr int64_t pieces = 200;
  if (side.axis > 1) return at::empty({0, 2, 2}, at::kDouble);
  const double place = side.at_max ? axes[side.axis].max : axes[side.axis].min;
  if (axes.size() == 1) return at::full({1, 2, 1}, place, at::kDouble);
  const Axis& other = axes[1 - side.axis];
  const Tensor along = at::linspace(other.min, other.max, pieces + 1, at::kDouble);
  const Tensor ends = at::stack({along.slice(0, 0, -1), along.slice(0, 1)}, 1);
  Tensor segments = at::full({pieces, 2, 2}, place, at::kDouble);
  segments.select(2, 1 - side.axis).copy_(ends);
  return segments;
}

class DomainPainter {
 public:
  explicit DomainPainter(const Problem& problem)
      : problem_(with_stated_conditions(problem)), geometry_(geometry_of(problem)) {
    scene_.axes = names_of(problem.axes);
    if (geometry_) {
      mesh_ = drawn_mesh(*geometry_);
      drawn_axes_ = geometry_->frame().axes;
    } else {
      drawn_axes_.resize(std::min<std::size_t>(domain_axes(problem).size(), 2));
      std::iota(drawn_axes_.begin(), drawn_axes_.end(), 0);
    }
    for (const int axis : drawn_axes_) scene_.patch_axes.push_back(problem.axes[axis].name);
  }

  Scene paint() && {
    if (geometry_) {
      paint_geometry();
    } else {
      paint_box();
    }
    return std::move(scene_);
  }

 private:
  /// Which pieces lie where a family holds, if they are on its sides. Axes that are not drawn are
  /// taken at their middles.
  Tensor where_it_holds(const Family& family, const Tensor& simplices) const {
    const int64_t count = simplices.size(0);
    if (!family.where || count == 0) return at::ones({count}, at::kBool);
    std::vector<double> middle;
    middle.reserve(problem_.axes.size());
    for (const Axis& axis : problem_.axes) middle.push_back(position_along(axis, 0.5));
    const Tensor points =
        at::tensor(middle)
            .repeat({count, 1})
            .index_copy_(1, at::tensor(drawn_axes_).to(at::kLong), simplices.mean(1));
    return values_at(*family.where, problem_.parameters, points) < 0;
  }

  void add_side(const std::string& name, const std::vector<std::string>& conditions,
                const Tensor& simplices) {
    scene_.patches.push_back(
        {name + ": " + (conditions.empty() ? "none" : join(conditions)), "side", simplices});
  }

  void paint_box() {
    const std::span<const Axis> axes = domain_axes(problem_);
    for (int k = 0; k < 2 * std::ssize(axes); ++k) {
      const Side side{.axis = k / 2, .at_max = k % 2 == 1};
      const Tensor pieces = pieces_of_face(axes, side);
      std::vector<std::string> conditions;
      Tensor is_bare = at::ones({pieces.size(0)}, at::kBool);
      for (const Family& family : problem_.families) {
        if (std::ranges::count(family.sides, side) == 0) continue;
        conditions.push_back(family.name);
        is_bare &= where_it_holds(family, pieces).logical_not();
      }
      const bool is_last_time = problem_.has_time() && k == 1 && conditions.empty();
      if (is_last_time) conditions = {"the end"};
      if (axes[side.axis].periodic) conditions = {"periodic"};
      add_side(written(side, problem_), conditions, pieces);
      if (!is_last_time && !axes[side.axis].periodic) add_bare(pieces.index({is_bare}));
    }
  }

  void paint_geometry() {
    const Tensor pieces = flattened(mesh_, mesh_.facets);
    const int64_t per_facet = pieces.size(0) / mesh_.facets.size(0);
    const auto on_part = [&](int part) {
      return at::zeros({mesh_.facets.size(0)}, at::kBool)
          .index_fill_(0, mesh_.part_facets[part], true)
          .repeat_interleave(per_facet);
    };
    std::vector<std::pair<std::string, Tensor>> conditions;
    for (const Family& family : problem_.families) {
      if (family.role != Role::boundary) continue;
      Tensor holds = at::zeros({pieces.size(0)}, at::kBool);
      for (const Side& side : family.sides) {
        if (const auto part = part_of(side, *geometry_)) holds |= on_part(*part);
      }
      conditions.emplace_back(family.name, holds & where_it_holds(family, pieces));
    }
    for (int k = 0; k < geometry_->dimension(); ++k) {
      if (!problem_.axes[drawn_axes_[k]].periodic) continue;
      conditions.emplace_back("periodic", on_part(2 * k) | on_part(2 * k + 1));
    }

    scene_.patches.push_back({"", "outline", pieces});
    const std::vector<std::string>& names = geometry_->boundary_names();
    // A mesh's own groups say more than the faces of its box.
    const int faces = 2 * geometry_->dimension();
    Tensor is_grouped = at::zeros({pieces.size(0)}, at::kBool);
    for (int part = faces; part < std::ssize(names); ++part) is_grouped |= on_part(part);
    for (int part = 0; part < std::ssize(names); ++part) {
      const Tensor own = on_part(part);
      const bool is_covered = geometry_->is_given_mesh() && part < faces;
      if (!(is_covered ? own & ~is_grouped : own).any().item<bool>()) continue;
      std::vector<std::string> holding;
      for (const auto& [name, holds] : conditions) {
        if ((holds & own).any().item<bool>() && std::ranges::count(holding, name) == 0) {
          holding.push_back(name);
        }
      }
      add_side(names[part], holding, pieces.index({own}));
    }
    Tensor is_bare = at::ones({pieces.size(0)}, at::kBool);
    for (const auto& [name, holds] : conditions) is_bare &= ~holds;
    add_bare(pieces.index({is_bare}));
    paint_regions();
  }

  /// In a plane, the domain and its regions as their cells. In space, the regions' interfaces.
  void paint_regions() {
    const bool is_plane = geometry_->dimension() == 2;
    if (is_plane) scene_.patches.push_back({"", "region", flattened(mesh_, mesh_.cells)});
    for (std::size_t r = 0; r < mesh_.region_cells.size(); ++r) {
      const Tensor cells = mesh_.cells.index_select(0, mesh_.region_cells[r]);
      if (cells.size(0) == 0 || cells.size(0) == mesh_.cells.size(0)) continue;
      scene_.patches.push_back({geometry_->region_names()[r], "region",
                                flattened(mesh_, is_plane ? cells : skin_of(cells))});
    }
  }

  /// The faces of some tetrahedra that no two of them share. Shapes: [n, 10] -> [any, 6].
  static Tensor skin_of(const Tensor& cells) {
    const Tensor nodes_of_faces = at::tensor(
        {0, 1, 2, 4, 5, 6, 0, 1, 3, 4, 8, 7, 1, 2, 3, 5, 9, 8, 0, 2, 3, 6, 9, 7}, at::kLong);
    const Tensor faces = cells.index_select(1, nodes_of_faces).view({-1, 6});
    // The middles of two edges tell a face.
    const Tensor middles = std::get<0>(faces.slice(1, 3).sort(1));
    const Tensor keys = middles.select(1, 0) * (cells.max() + 1) + middles.select(1, 1);
    const auto [distinct, places, counts] =
        at::_unique2(keys, /*sorted=*/true, /*return_inverse=*/true, /*return_counts=*/true);
    return faces.index({counts.take(places) == 1});
  }

  void add_bare(const Tensor& simplices) {
    if (simplices.size(0) > 0) scene_.patches.push_back({"no condition", "bare", simplices});
  }

  Problem problem_;
  std::shared_ptr<const Geometry> geometry_;
  Mesh mesh_;
  std::vector<int> drawn_axes_;
  Scene scene_;
};

}  // namespace

Scene scene_of_domain(const Problem& problem) { return DomainPainter(problem).paint(); }

Scene outlined_scene(const Problem& problem) {
  Scene scene{.axes = names_of(problem.axes)};
  if (!problem.geometry) return scene;
  const Mesh mesh = drawn_mesh(*problem.geometry);
  scene.patch_axes = problem.geometry->frame().names;
  scene.patches.push_back({"", "outline", flattened(mesh, mesh.facets)});
  return scene;
}

}  // namespace residua
