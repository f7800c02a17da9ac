#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "core/tensor.hpp"
#include "geometry/mesh.hpp"
#include "geometry/vec3.hpp"

namespace residua {

struct NamedMesh;
struct SolidModel;

/// The box that holds a geometry: for each of its two or three coordinates, an axis of the problem.
struct Frame {
  std::vector<int> axes{};
  std::vector<std::string> names{};
  std::vector<double> lower{};
  std::vector<double> upper{};

  int dimension() const { return static_cast<int>(axes.size()); }
  Vec3 corner(bool is_upper) const;
  /// The longest of its edges.
  double extent() const;
  /// Points closer than this are not told apart.
  double rounding() const { return 1e-6 * extent(); }
};

/// A corner of a plane domain, which lies between the directions `start` and `start + angle`.
struct Corner {
  std::array<double, 2> at{};
  double start = 0;
  double angle = 0;  ///< Above pi where it is re-entrant.
};

/// A hole that the domain surrounds. Its centre lies well outside the domain.
struct Hole {
  Vec3 centre{};
  double radius = 0;  ///< The distance from there to the domain.
};

/// A domain in two or three dimensions, with named parts of its boundary and named regions. It is
/// immutable, and its calls may come from several threads.
///
/// Points are float64 on the CPU, in the geometry's own coordinates: [n, dimension]. `parts` are
/// indices of `boundary_names`, and stand for their union; none stands for the whole boundary.
class Geometry {
 public:
  /// Both throw InputError, also if the domain reaches beyond the frame. The first of the solids
  /// must be the frame's box. `checksum` stands for the mesh in `identity`.
  Geometry(Frame frame, SolidModel solids);
  Geometry(Frame frame, NamedMesh given, const std::string& checksum);

  const Frame& frame() const;
  int dimension() const { return frame().dimension(); }
  /// Its own coordinates of a problem's points. Shapes: [n, axes] -> [n, dimension].
  Tensor coordinates_of(const Tensor& points) const;
  /// A text that two geometries share only if they are equal, the same in every process.
  const std::string& identity() const;
  /// Whether it is a user's mesh, and not made of shapes.
  bool is_given_mesh() const;
  /// None for a user's mesh. Solid k + 1 is region k.
  const SolidModel& solids() const;
  /// The user's mesh, or a coarse one that follows curved boundaries closely.
  const Mesh& base_mesh() const;

  /// First what lies on the frame's faces (x_min, x_max, y_min, ...), then on each shape or in each
  /// physical group. Parts may overlap, and may be empty.
  const std::vector<std::string>& boundary_names() const;
  /// The shapes, or the physical groups of cells.
  const std::vector<std::string>& region_names() const;

  /// Its area or volume.
  double measure() const;
  double boundary_measure(const std::vector<int>& parts = {}) const;
  /// Whether points lie in it or, to within rounding, on its boundary. Shape: [n], bool.
  Tensor contains(const Tensor& points) const;
  /// Whether they lie in it, and not on its boundary. Shape: [n], bool.
  Tensor encloses(const Tensor& points) const;
  /// Whether they lie on these parts, to within rounding. Shape: [n], bool.
  Tensor touches(const Tensor& points, const std::vector<int>& parts = {}) const;
  /// With those on the boundary moved inside, by a billionth of the extent.
  Tensor moved_inside(const Tensor& points) const;
  /// The distance to the nearest of these parts. Shape: [n].
  Tensor distances(const Tensor& points, const std::vector<int>& parts = {}) const;
  /// The outward unit normal at the nearest point of these parts. Shape: [n, dimension].
  Tensor normals(const Tensor& points, const std::vector<int>& parts = {}) const;
  /// Where its boundary kinks. None in three dimensions.
  const std::vector<Corner>& corners() const;
  const std::vector<Hole>& holes() const;
  /// The distance to where a region meets the rest of the domain, negative within the region, and
  /// its gradient. Shapes: [n], [n, dimension].
  std::pair<Tensor, Tensor> region_level(const Tensor& points, int region) const;
  /// Moves points that lie near the boundary or an interface between regions onto the nearest one.
  /// On a user's mesh they stay as they are.
  Tensor projected(const Tensor& points) const;

  /// Maps of the unit cube onto the domain and onto a part, which keep shares of the measure, and
  /// keep neighbours mostly together. Shapes: [n, dimension] and [n, dimension - 1] -> points.
  Tensor from_cube(const Tensor& unit) const;
  Tensor from_cube(const Tensor& unit, int part) const;
  /// Points that are uniform in measure, in no order.
  Tensor points_inside(int64_t count, RandomStream stream) const;
  Tensor points_on(const std::vector<int>& parts, int64_t count, RandomStream stream) const;

  /// Rules for smooth integrands, with points about `spacing` apart or closer; by default a
  /// hundredth of the largest extent in a plane, and a thirtieth in space.
  Quadrature quadrature(double spacing = 0) const;
  Quadrature boundary_quadrature(const std::vector<int>& parts, double spacing = 0) const;

  /// A mesh that conforms to every region. A user's mesh is returned as it is, at the order asked
  /// for: refine it with `subdivided`. Throws InputError if Gmsh cannot make one.
  Mesh mesh(const MeshRequest& request = {}) const;

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace residua
