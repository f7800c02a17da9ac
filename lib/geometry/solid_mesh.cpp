#include "geometry/solid_mesh.hpp"

#include <gmshc.h>

#include <format>
#include <numbers>
#include <set>

#include "core/error.hpp"
#include "geometry/gmsh.hpp"
#include "geometry/simplex.hpp"
#include "geometry/topology.hpp"

namespace residua {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// OpenCASCADE's tolerances are absolute, so it works on a frame of extent 1 at the origin.
struct UnitFrame {
  explicit UnitFrame(const Frame& frame) : origin(frame.corner(false)), extent(frame.extent()) {}
  Vec3 to_unit(const Vec3& p) const { return (1 / extent) * (p - origin); }
  Vec3 from_unit(const Vec3& p) const { return origin + extent * p; }

  Vec3 origin;
  double extent;
};

int add_polygon(const GmshSession& gmsh, const std::vector<Vec3>& vertices) {
  std::vector<int> points;
  points.reserve(vertices.size());
  for (const Vec3& p : vertices) {
    points.push_back(RESIDUA_GMSH(gmsh, ModelOccAddPoint, p[0], p[1], 0, 0, -1));
  }
  std::vector<int> lines;
  lines.reserve(points.size());
  for (std::size_t k = 0; k < points.size(); ++k) {
    lines.push_back(
        RESIDUA_GMSH(gmsh, ModelOccAddLine, points[k], points[(k + 1) % points.size()], -1));
  }
  const int loop = RESIDUA_GMSH(gmsh, ModelOccAddCurveLoop, lines.data(), lines.size(), -1);
  return RESIDUA_GMSH(gmsh, ModelOccAddPlaneSurface, &loop, 1, -1);
}

int add_solid(const GmshSession& gmsh, const Solid& solid, const UnitFrame& unit, int dimension) {
  std::vector<Vec3> points = solid.points;
  for (Vec3& point : points) point = unit.to_unit(point);
  if (solid.kind == Solid::Kind::polygon) return add_polygon(gmsh, points);
  const Vec3 p = solid.quadric ? unit.to_unit(solid.quadric->centre) : points[0];
  const Vec3 d = points.empty() ? Vec3() : points[1] - points[0];
  if (solid.kind == Solid::Kind::box) {
    return dimension == 2
               ? RESIDUA_GMSH(gmsh, ModelOccAddRectangle, p[0], p[1], 0, d[0], d[1], -1, 0)
               : RESIDUA_GMSH(gmsh, ModelOccAddBox, p[0], p[1], p[2], d[0], d[1], d[2], -1);
  }
  const std::vector<double>& radii = solid.quadric->radii;
  const int major = radii[1] > radii[0] ? 1 : 0;
  const double radius = radii[major] / unit.extent;
  if (solid.kind == Solid::Kind::ball) {
    return RESIDUA_GMSH(gmsh, ModelOccAddSphere, p[0], p[1], p[2], radius, -1, -full_turn / 4,
                        full_turn / 4, full_turn);
  }
  if (solid.kind == Solid::Kind::cylinder) {
    return RESIDUA_GMSH(gmsh, ModelOccAddCylinder, p[0], p[1], p[2], d[0], d[1], d[2], radius, -1,
                        full_turn);
  }
  const Vec3 up{0, 0, 1};
  return RESIDUA_GMSH(gmsh, ModelOccAddDisk, p[0], p[1], 0, radius, radii[1 - major] / unit.extent,
                      -1, up.data(), 3, solid.quadric->axes[major].data(), 3);
}

/// By the tag of a piece, the solids that it lies in.
using Pieces = std::map<int, std::set<int>>;

/// Cuts the solids into pieces along all of their surfaces.
Pieces fragments_of(const GmshSession& gmsh, const SolidModel& model, const UnitFrame& unit,
                    int dimension) {
  std::vector<int> used;
  std::vector<int> entities;
  for (int k = 0; k < std::ssize(model.solids); ++k) {
    if (k == 0 && !model.domain.names(0)) continue;  // The frame itself.
    used.push_back(k);
    entities.insert(entities.end(), {dimension, add_solid(gmsh, model.solids[k], unit, dimension)});
  }
  if (used.size() == 1) return {{entities[1], {used[0]}}};
  int* all = nullptr;
  int** by_solid = nullptr;
  std::size_t* sizes = nullptr;
  std::array<std::size_t, 2> counts{};
  RESIDUA_GMSH(gmsh, ModelOccFragment, entities.data(), 2, entities.data() + 2, entities.size() - 2,
               &all, &counts[0], &by_solid, &sizes, &counts[1], -1, 1, 1);
  gmsh.taken(all, counts[0]);
  const std::vector<int*> lists = gmsh.taken(by_solid, counts[1]);
  const std::vector<std::size_t> lengths = gmsh.taken(sizes, counts[1]);
  Pieces pieces;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    const std::vector<int> pairs = gmsh.taken(lists[k], lengths[k]);
    for (std::size_t i = 1; i < pairs.size(); i += 2) pieces[pairs[i]].insert(used.at(k));
  }
  return pieces;
}

/// Leaves only the pieces of the domain in Gmsh's model.
Pieces build_domain(const GmshSession& gmsh, const SolidModel& model, const UnitFrame& unit,
                    int dimension) {
  Pieces pieces = fragments_of(gmsh, model, unit, dimension);
  std::vector<int> outside;
  std::erase_if(pieces, [&](const auto& piece) {
    if (model.domain.level([&](int k) { return piece.second.contains(k) ? -1.0 : 1.0; }) < 0) {
      return false;
    }
    outside.insert(outside.end(), {dimension, piece.first});
    return true;
  });
  if (pieces.empty()) {
    throw InputError({.cause = "the domain is empty",
                      .remedy = "check the shapes' places and sizes, and the order of a - b"});
  }
  if (!outside.empty()) RESIDUA_GMSH(gmsh, ModelOccRemove, outside.data(), outside.size(), 1);
  RESIDUA_GMSH(gmsh, ModelOccSynchronize);
  return pieces;
}

struct SizeField {
  const SolidModel& model;
  const MeshRequest& request;
  const UnitFrame& unit;

  double at(const Vec3& p) const {
    double size = request.size_at ? std::min(request.size, request.size_at(p)) : request.size;
    for (const Solid& solid : model.solids) {
      if (!solid.quadric) continue;
      const auto [least, most] = std::ranges::minmax(solid.quadric->radii);
      const double edge = full_turn * std::sqrt(least * most) / request.edges_per_turn;
      const double distance = std::max(std::abs(solid.quadric->level(p)), solid.level(p));
      size = std::min(size, edge + request.growth * distance);
    }
    return size;
  }

  static double callback(int /*dimension*/, int /*tag*/, double x, double y, double z, double other,
                         void* data) {
    const auto& field = *static_cast<const SizeField*>(data);
    return std::min(other, field.at(field.unit.from_unit({x, y, z})) / field.unit.extent);
  }
};

Mesh generated(const SolidModel& model, const Frame& frame, const MeshRequest& request) {
  const int dimension = frame.dimension();
  const UnitFrame unit(frame);
  SizeField field{model, request, unit};
  const GmshSession gmsh;
  const Pieces pieces = build_domain(gmsh, model, unit, dimension);
  gmsh.set("Mesh.MeshSizeFromPoints", 0);
  gmsh.set("Mesh.MeshSizeFromCurvature", request.edges_per_turn);
  gmsh.set("Mesh.MeshSizeExtendFromBoundary", dimension == 2 ? 1 : 0);
  gmsh.set("Mesh.MeshSizeMax", request.size / unit.extent);
  gmsh.set("Mesh.LcIntegrationPrecision", 1e-4);
  gmsh.set("Mesh.ElementOrder", 2);
  RESIDUA_GMSH(gmsh, ModelMeshSetSizeCallback, &SizeField::callback, static_cast<void*>(&field));
  RESIDUA_GMSH(gmsh, ModelMeshGenerate, dimension);

  const auto [coordinates, rows] = gmsh.nodes();
  std::vector<Vec3> nodes = vectors_in(coordinates);
  for (Vec3& node : nodes) {
    node = unit.from_unit(node);
    for (int a = 0; a < dimension; ++a) {
      for (const double end : {frame.lower[a], frame.upper[a]}) {
        if (std::abs(node[a] - end) < 1e-12 * unit.extent) node[a] = end;
      }
    }
  }
  std::vector<Tensor> cells;
  std::vector<std::vector<int64_t>> regions(model.solids.size());
  int64_t count = 0;
  for (const auto& [tag, solids] : pieces) {
    cells.push_back(gmsh.simplices(dimension, 2, tag, rows));
    if (cells.back().size(0) == 0) {
      throw InputError({.cause = "Gmsh found no cells for a piece of the domain",
                        .remedy = "widen its thinnest parts, or let shapes that touch overlap"});
    }
    for (const int64_t end = count + cells.back().size(0); count < end; ++count) {
      for (const int solid : solids) regions[solid].push_back(count);
    }
  }
  Mesh mesh{.order = 2, .nodes = rows_from(nodes, dimension), .cells = at::cat(cells)};
  for (std::size_t k = 1; k < regions.size(); ++k) {
    mesh.region_cells.push_back(at::tensor(regions[k]));
  }
  return mesh;
}

/// The share of the measure that lies in cells which their curvature distorts by over half.
double distorted_share(const Mesh& mesh) {
  double all = 0;
  double distorted = 0;
  for (const Simplex& cell : simplices_of(mesh.nodes, mesh.cells, mesh.dimension())) {
    const double mean = cell.signed_density(cell.centre());
    bool is_sound = true;
    for (int k = 0; cell.is_curved && k < mesh.cells.size(1); ++k) {
      is_sound = is_sound && cell.signed_density(cell.node(k)) / mean > 0.5;
    }
    all += std::abs(mean);
    if (!is_sound) distorted += std::abs(mean);
  }
  return distorted / all;
}

}  // namespace

Mesh mesh_of_solids(const SolidModel& model, const Frame& frame, MeshRequest request) {
  const int most_edges = frame.dimension() == 2 ? 2000 : 80;
  Mesh mesh = generated(model, frame, request);
  // Some cells fold at any size, as in the cusp where two circles touch.
  while (distorted_share(mesh) > 0.02 && 2 * request.edges_per_turn <= most_edges) {
    request.edges_per_turn *= 2;
    mesh = generated(model, frame, request);
  }
  mesh = assembled(std::move(mesh), {});
  mesh.part_facets = facets_on_faces(mesh, frame);
  for (std::size_t k = 1; k < model.solids.size(); ++k) {
    const auto level = [&](const Vec3& p) { return model.solids[k].level(p); };
    mesh.part_facets.push_back(facets_where_zero(mesh, mesh.facets, level, frame.rounding()));
  }
  return mesh;
}

Tensor facets_where_zero(const Mesh& mesh, const Tensor& facets,
                         const std::function<double(const Vec3&)>& level, double tolerance) {
  const auto node = mesh.nodes.accessor<double, 2>();
  const auto facet = facets.accessor<int64_t, 2>();
  std::vector<int64_t> found;
  for (int64_t i = 0; i < facets.size(0); ++i) {
    bool is_on = true;
    for (int64_t k = 0; is_on && k < facets.size(1); ++k) {
      const auto x = node[facet[i][k]];
      is_on = std::abs(level({x[0], x[1], x.size(0) == 3 ? x[2] : 0})) <= tolerance;
    }
    if (is_on) found.push_back(i);
  }
  return at::tensor(found);
}

std::vector<Tensor> facets_on_faces(const Mesh& mesh, const Frame& frame) {
  std::vector<Tensor> faces;
  for (int a = 0; a < frame.dimension(); ++a) {
    for (const double end : {frame.lower[a], frame.upper[a]}) {
      const auto level = [&](const Vec3& p) { return p[a] - end; };
      faces.push_back(facets_where_zero(mesh, mesh.facets, level, frame.rounding()));
    }
  }
  return faces;
}

}  // namespace residua
