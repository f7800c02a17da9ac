#include "geometry/geometry.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <mutex>
#include <numbers>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "geometry/features.hpp"
#include "geometry/msh_file.hpp"
#include "geometry/simplex_tree.hpp"
#include "geometry/solid_mesh.hpp"
#include "geometry/topology.hpp"

namespace residua {
namespace {

constexpr double one_degree = std::numbers::pi / 180;

/// Facets, each with the quadric that it stands for, if any.
class Surface {
 public:
  struct Foot {
    int64_t facet;
    Vec3 at;
    Vec3 normal;
    double distance;
  };

  Surface(const Mesh& mesh, const Tensor& facets, const SolidModel& model, const Frame& frame)
      : tree_(simplices_of(mesh.nodes, facets, mesh.dimension() - 1), /*fill_space=*/false),
        quadrics_(facets.size(0)),
        slack_(model.solids.empty() ? 0 : 1e-3 * frame.extent()) {
    for (const Solid& solid : model.solids) {
      if (!solid.quadric) continue;
      const auto level = [&](const Vec3& p) { return solid.quadric->level(p); };
      const Tensor on = facets_where_zero(mesh, facets, level, frame.rounding());
      for (const int64_t facet : std::span(on.const_data_ptr<int64_t>(), on.size(0))) {
        if (tree_.simplices()[facet].is_curved) quadrics_[facet] = &*solid.quadric;
      }
    }
  }

  const SimplexTree& tree() const { return tree_; }

  /// On the true surface.
  Foot foot(int64_t index, const Barycentric& l) const {
    const Simplex& facet = tree_.simplices()[index];
    return on_quadric({index, facet.at(l), facet.normal(l), 0});
  }

  std::optional<Foot> nearest(const Vec3& p, double within = INFINITY) const {
    const std::optional<SimplexTree::Hit> hit = tree_.nearest(p, within + slack_);
    if (!hit) return std::nullopt;
    Foot found = foot(hit->simplex, hit->at);
    // The facet's normal is a little off the true one, and so is its foot.
    const auto corners = std::span(hit->at).first(tree_.simplices()[0].dimension + 1);
    if (quadrics_[found.facet] &&
        (std::ranges::min(corners) > 0 || hit->distance < 1e-3 * slack_)) {
      found = on_quadric({found.facet, p, found.normal, 0});
    }
    found.distance = norm(found.at - p);
    return found.distance <= within ? std::optional(found) : std::nullopt;
  }

 private:
  Foot on_quadric(Foot foot) const {
    const Quadric* quadric = quadrics_[foot.facet];
    if (!quadric) return foot;
    foot.at = quadric->projected(foot.at);
    const Vec3 normal = quadric->normal(foot.at);
    foot.normal = dot(normal, foot.normal) < 0 ? -1 * normal : normal;
    return foot;
  }

  SimplexTree tree_;
  std::vector<const Quadric*> quadrics_;
  double slack_;  ///< More than a facet's distance from its quadric.
};

std::vector<std::string> face_names(const Frame& frame) {
  std::vector<std::string> names;
  for (const std::string& axis : frame.names)
    names.insert(names.end(), {axis + "_min", axis + "_max"});
  return names;
}

std::string identity_of(const Frame& frame, const SolidModel& model) {
  std::string text;
  for (int a = 0; a < frame.dimension(); ++a) {
    text +=
        std::format("{} {} {} {};", frame.axes[a], frame.names[a], frame.lower[a], frame.upper[a]);
  }
  const auto add = [&](const Vec3& p) { text += std::format(" {} {} {}", p[0], p[1], p[2]); };
  for (const Solid& solid : model.solids) {
    text += std::format(";{} {}", solid.name, static_cast<int>(solid.kind));
    std::ranges::for_each(solid.points, add);
    if (!solid.quadric) continue;
    add(solid.quadric->centre);
    for (std::size_t k = 0; k < solid.quadric->axes.size(); ++k) {
      add(solid.quadric->radii[k] * solid.quadric->axes[k]);
    }
  }
  const auto write = [&](const auto& self, const BooleanTree& tree) -> void {
    for (const BooleanTree& operand : tree.operands) self(self, operand);
    text += tree.operands.empty() ? std::format(" {}", tree.solid) : std::string{tree.operation};
  };
  write(write, model.domain);
  return text;
}

void require_within(const Frame& frame, const Mesh& mesh) {
  for (int a = 0; a < frame.dimension(); ++a) {
    const auto least = mesh.nodes.select(1, a).min().item<double>();
    const auto most = mesh.nodes.select(1, a).max().item<double>();
    if (least > frame.lower[a] - frame.rounding() && most < frame.upper[a] + frame.rounding())
      continue;
    throw InputError(
        {.cause = std::format("it reaches from {} = {:g} to {:g}, beyond the bounds {:g} and {:g}",
                              frame.names[a], least, most, frame.lower[a], frame.upper[a]),
         .remedy = "widen the bounds in [domain]; a shape can also be cut off, as in \"(a + b) * "
                   "box\", and a mesh needs no bounds"});
  }
}

/// One value for each point. Shapes: [n, dimension] -> [n].
Tensor mapped(const Tensor& points, const auto& function) {
  const std::vector<Vec3> vectors = vectors_in(points);
  std::vector<double> values(vectors.size());
  std::ranges::transform(vectors, values.begin(), function);
  return at::tensor(values);
}

/// One vector for each point. Shapes: [n, any] -> [n, dimension].
Tensor mapped(const Tensor& points, int dimension, const auto& function) {
  std::vector<Vec3> vectors = vectors_in(points);
  std::ranges::transform(vectors, vectors.begin(), function);
  return rows_from(vectors, dimension);
}

/// Joins the rules for groups of simplices that need the same number of points.
Quadrature spaced_rule(const std::vector<Simplex>& simplices, double spacing, const auto& rule_on) {
  constexpr double most_points = 64;
  std::map<int, std::vector<int64_t>> groups{{2, {}}};
  for (int64_t i = 0; i < std::ssize(simplices); ++i) {
    const double least = simplices[i].dimension == 3 ? 2 : 3;
    const double count = std::ceil(simplices[i].diameter() / spacing);
    groups[static_cast<int>(std::clamp(count, least, most_points))].push_back(i);
  }
  std::vector<Tensor> points;
  std::vector<Tensor> weights;
  for (const auto& [count, rows] : groups) {
    const Quadrature rule = rule_on(at::tensor(rows), count);
    points.push_back(rule.points);
    weights.push_back(rule.weights);
  }
  return {.points = at::cat(points), .weights = at::cat(weights)};
}

}  // namespace

Vec3 Frame::corner(bool is_upper) const {
  Vec3 point;
  std::ranges::copy(is_upper ? upper : lower, point.begin());
  return point;
}

double Frame::extent() const { return std::ranges::max(corner(true) - corner(false)); }

struct Geometry::Model {
  Model(Frame box, SolidModel shapes, NamedMesh named, std::string text)
      : frame(std::move(box)),
        solids(std::move(shapes)),
        identity(std::move(text)),
        mesh(std::move(named.mesh)),
        boundary_names(face_names(frame)),
        region_names(std::move(named.region_names)),
        cells(simplices_of(mesh.nodes, mesh.cells, mesh.dimension()), /*fill_space=*/true),
        boundary(mesh, mesh.facets, solids, frame),
        interfaces(mesh, mesh.interfaces, solids, frame),
        rounding(frame.rounding()) {
    require_within(frame, mesh);
    std::ranges::move(named.part_names, std::back_inserter(boundary_names));
    const auto normal = [&](int64_t facet, const Barycentric& l) {
      return boundary.foot(facet, l).normal;
    };
    // A user's mesh turns a little at each node of what is meant to be a curve.
    kinks = kinks_of(mesh, normal, (solids.solids.empty() ? 35 : 2) * one_degree);
    for (Hole hole : holes_of(mesh)) {
      const double round = std::exchange(hole.radius, boundary.nearest(hole.centre)->distance);
      if (side_of(hole.centre) > 0 && hole.radius > round / 3) holes.push_back(hole);
    }
  }

  /// Negative inside, zero on the boundary, and positive outside.
  int side_of(const Vec3& p) const {
    if (!std::isfinite(dot(p, p))) return 1;
    // The level is also zero where solids meet, within the domain or outside it.
    const double level = solids.solids.empty() ? 0 : solids.level(p);
    if (std::abs(level) > rounding) return level < 0 ? -1 : 1;
    return boundary.nearest(p, rounding) ? 0 : cells.locate(p) ? -1 : 1;
  }

  Tensor facets_of(const std::vector<int>& parts) const {
    if (parts.empty()) return at::arange(mesh.facets.size(0));
    std::vector<Tensor> lists;
    lists.reserve(parts.size());
    for (const int part : parts) lists.push_back(mesh.part_facets.at(part));
    return std::get<0>(at::_unique(at::cat(lists)));
  }

  const Surface& surface(const std::vector<int>& parts) const {
    if (parts.empty()) return boundary;
    const std::lock_guard lock(mutex);
    if (const auto found = surfaces.find(parts); found != surfaces.end()) return found->second;
    const Tensor facets = mesh.facets.index_select(0, facets_of(parts));
    return surfaces.try_emplace(parts, mesh, facets, solids, frame).first->second;
  }

  /// Facing out of the region.
  const Surface& interface_of(int region) const {
    const std::lock_guard lock(mutex);
    if (const auto found = regions.find(region); found != regions.end()) return found->second;
    const Tensor around = facets_around(mesh, mesh.region_cells.at(region)).facets;
    const Tensor is_inner = matching_facets(mesh.facets, around, mesh.dimension()) < 0;
    return regions.try_emplace(region, mesh, around.index({is_inner}), solids, frame).first->second;
  }

  double default_spacing() const { return frame.extent() / (frame.dimension() == 2 ? 100 : 30); }

  Frame frame;
  SolidModel solids;
  std::string identity;
  Mesh mesh;
  std::vector<std::string> boundary_names;
  std::vector<std::string> region_names;
  SimplexTree cells;
  Surface boundary;
  Surface interfaces;
  double rounding;
  Kinks kinks;
  std::vector<Hole> holes;
  // Made on first use.
  mutable std::mutex mutex;
  mutable std::map<std::vector<int>, Surface> surfaces;
  mutable std::map<int, Surface> regions;
};

Geometry::Geometry(Frame frame, SolidModel solids) {
  // A study or a ranking reads one problem many times.
  static std::mutex mutex;
  static std::shared_ptr<const Model> last;
  std::string identity = identity_of(frame, solids);
  const std::lock_guard lock(mutex);
  if (!last || last->identity != identity) {
    const bool is_plane = frame.dimension() == 2;
    NamedMesh named{.mesh = mesh_of_solids(solids, frame,
                                           {.size = frame.extent() / (is_plane ? 20 : 6),
                                            .edges_per_turn = is_plane ? 48 : 20,
                                            .growth = is_plane ? 0.3 : 0.6})};
    for (std::size_t k = 1; k < solids.solids.size(); ++k) {
      named.part_names.push_back(solids.solids[k].name);
    }
    named.region_names = named.part_names;
    last = std::make_shared<const Model>(std::move(frame), std::move(solids), std::move(named),
                                         std::move(identity));
  }
  model_ = last;
}

Geometry::Geometry(Frame frame, NamedMesh given, const std::string& checksum) {
  const std::vector<Tensor> faces = facets_on_faces(given.mesh, frame);
  given.mesh.part_facets.insert(given.mesh.part_facets.begin(), faces.begin(), faces.end());
  std::string identity = identity_of(frame, {}) + " " + checksum;
  model_ = std::make_shared<const Model>(std::move(frame), SolidModel{}, std::move(given),
                                         std::move(identity));
}

const Frame& Geometry::frame() const { return model_->frame; }
const std::string& Geometry::identity() const { return model_->identity; }
bool Geometry::is_given_mesh() const { return model_->solids.solids.empty(); }
const SolidModel& Geometry::solids() const { return model_->solids; }
const Mesh& Geometry::base_mesh() const { return model_->mesh; }
const std::vector<std::string>& Geometry::boundary_names() const { return model_->boundary_names; }
const std::vector<std::string>& Geometry::region_names() const { return model_->region_names; }
const std::vector<Corner>& Geometry::corners() const { return model_->kinks.corners; }
const std::vector<Hole>& Geometry::holes() const { return model_->holes; }
double Geometry::measure() const { return model_->cells.measure(); }

double Geometry::boundary_measure(const std::vector<int>& parts) const {
  return model_->surface(parts).tree().measure();
}

Tensor Geometry::coordinates_of(const Tensor& points) const {
  return points.index_select(1, at::tensor(frame().axes));
}

Tensor Geometry::contains(const Tensor& points) const {
  return mapped(points, [&](const Vec3& p) { return model_->side_of(p); }) <= 0;
}

Tensor Geometry::encloses(const Tensor& points) const {
  return mapped(points, [&](const Vec3& p) { return model_->side_of(p); }) < 0;
}

Tensor Geometry::touches(const Tensor& points, const std::vector<int>& parts) const {
  const Surface& surface = model_->surface(parts);
  const auto is_on = [&](const Vec3& p) { return surface.nearest(p, model_->rounding) ? 1 : 0; };
  return mapped(points, is_on) > 0;
}

Tensor Geometry::moved_inside(const Tensor& points) const {
  const double depth = 1e-9 * frame().extent();
  return mapped(points, dimension(), [&](Vec3 p) {
    // Once for each side that meets in a corner.
    for (int k = 0; k < dimension(); ++k) {
      const auto foot = model_->boundary.nearest(p, model_->rounding);
      if (!foot || dot(p - foot->at, foot->normal) < -depth / 2) break;
      p = foot->at - depth * foot->normal;
    }
    return p;
  });
}

Tensor Geometry::distances(const Tensor& points, const std::vector<int>& parts) const {
  const Surface& surface = model_->surface(parts);
  return mapped(points, [&](const Vec3& p) {
    const auto foot = surface.nearest(p);
    return foot ? foot->distance : HUGE_VAL;
  });
}

Tensor Geometry::normals(const Tensor& points, const std::vector<int>& parts) const {
  const Surface& surface = model_->surface(parts);
  return mapped(points, dimension(), [&](const Vec3& p) {
    const auto foot = surface.nearest(p);
    return foot ? foot->normal : Vec3{NAN, NAN, NAN};
  });
}

std::pair<Tensor, Tensor> Geometry::region_level(const Tensor& points, int region) const {
  const Model& model = *model_;
  const Surface& surface = model.interface_of(region);
  const Tensor& own = model.mesh.region_cells.at(region);
  const std::span cells(own.const_data_ptr<int64_t>(), own.size(0));
  std::vector<double> levels;
  std::vector<Vec3> slopes;
  for (const Vec3& p : vectors_in(points)) {
    const auto foot = surface.nearest(p);
    if (!foot) {
      levels.push_back(cells.empty() ? 1 : -1);
      slopes.emplace_back();
    } else if (foot->distance < model.rounding) {
      levels.push_back(dot(p - foot->at, foot->normal));
      slopes.push_back(foot->normal);
    } else {
      const auto hit = model.cells.locate(p);
      const int64_t cell =
          hit ? hit->simplex
              : model.mesh.facet_cells.const_data_ptr<int64_t>()[model.boundary.nearest(p)->facet];
      levels.push_back(std::ranges::binary_search(cells, cell) ? -foot->distance : foot->distance);
      slopes.push_back((1 / levels.back()) * (p - foot->at));
    }
  }
  return {at::tensor(levels), rows_from(slopes, dimension())};
}

Tensor Geometry::projected(const Tensor& points) const {
  if (is_given_mesh()) return points;
  return mapped(points, dimension(), [&](const Vec3& p) {
    const Surface::Foot outer = model_->boundary.nearest(p).value();
    return model_->interfaces.nearest(p, outer.distance).value_or(outer).at;
  });
}

Tensor Geometry::from_cube(const Tensor& unit) const {
  const SimplexTree& cells = model_->cells;
  return mapped(unit, dimension(), [&](const Vec3& u) {
    const SimplexTree::Hit hit = cells.from_cube(u);
    const Simplex& cell = cells.simplices()[hit.simplex];
    const Vec3 p = cell.at(hit.at);
    // A curved cell may reach a little beyond the true boundary.
    const bool is_out = cell.is_curved && !is_given_mesh() && model_->solids.level(p) > 0;
    return is_out ? cell.at(cell.centre()) : p;
  });
}

Tensor Geometry::from_cube(const Tensor& unit, int part) const {
  const Surface& surface = model_->surface({part});
  return mapped(unit, dimension(), [&](const Vec3& u) {
    const SimplexTree::Hit hit = surface.tree().from_cube(u);
    return surface.foot(hit.simplex, hit.at).at;
  });
}

Tensor Geometry::points_inside(int64_t count, RandomStream stream) const {
  return from_cube(stream.uniform({count, dimension()}));
}

Tensor Geometry::points_on(const std::vector<int>& parts, int64_t count,
                           RandomStream stream) const {
  const Surface& surface = model_->surface(parts);
  return mapped(stream.uniform({count, dimension() - 1}), dimension(), [&](const Vec3& u) {
    const SimplexTree::Hit hit = surface.tree().from_cube(u);
    return surface.foot(hit.simplex, hit.at).at;
  });
}

Quadrature Geometry::quadrature(double spacing) const {
  return spaced_rule(
      model_->cells.simplices(), spacing > 0 ? spacing : model_->default_spacing(),
      [&](const Tensor& cells, int count) { return cell_quadrature(model_->mesh, cells, count); });
}

Quadrature Geometry::boundary_quadrature(const std::vector<int>& parts, double spacing) const {
  const Surface& surface = model_->surface(parts);
  const Tensor facets = model_->facets_of(parts);
  Quadrature rule =
      spaced_rule(surface.tree().simplices(), spacing > 0 ? spacing : model_->default_spacing(),
                  [&](const Tensor& rows, int count) {
                    return facet_quadrature(model_->mesh, facets.take(rows), count);
                  });
  rule.points =
      mapped(rule.points, dimension(), [&](const Vec3& p) { return surface.nearest(p)->at; });
  rule.normals = normals(rule.points, parts);
  return rule;
}

Mesh Geometry::mesh(const MeshRequest& request) const {
  if (is_given_mesh()) return with_order(model_->mesh, request.order);
  MeshRequest graded = request;
  if (graded.size <= 0) graded.size = frame().extent() / 20;
  // Gmsh holds some kilobytes for each cell.
  const double cells =
      (dimension() == 2 ? 2.3 : 5) * measure() / std::pow(graded.size, dimension());
  require_memory(2e3 * cells, std::format("a mesh of {:.2g} cells", cells), "ask for larger cells");
  const SimplexTree edges(model_->kinks.re_entrant, /*fill_space=*/false);
  graded.size_at = [&, size = graded.size](const std::array<double, 3>& p) {
    const auto hit = request.corner_ratio < 1 ? edges.nearest({p[0], p[1], p[2]}) : std::nullopt;
    return std::min(hit ? request.corner_ratio * size + request.growth * hit->distance : size,
                    request.size_at ? request.size_at(p) : size);
  };
  return with_order(mesh_of_solids(model_->solids, frame(), graded), request.order);
}

}  // namespace residua
