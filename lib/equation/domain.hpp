#pragma once
// A problem's domain and its sides, whether it is a box, a shape or a mesh.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "equation/bounds.hpp"
#include "equation/problem.hpp"
#include "geometry/geometry.hpp"

namespace residua {

/// The problem's own geometry, or that of its box, or null unless it has two or three axes in
/// space.
std::shared_ptr<const Geometry> geometry_of(const Problem& problem);

/// The axes that a geometry would span: those in space, or of over three, x, y and z.
std::vector<int> geometry_axes(const std::vector<std::string>& domain_axes);

/// The index of a side in `boundary_names`, or none for a side of another axis, such as time.
std::optional<int> part_of(const Side& side, const Geometry& geometry);

/// The sides that a name stands for: a face such as x_min, `box`, a shape or a physical group.
/// Throws ExpressionError if there are none.
std::vector<Side> sides_named(const std::string& name, const Problem& problem);

/// Each side in space that is not empty: the faces, and then the named parts, which may overlap
/// them.
std::vector<Side> sides_of(const Problem& problem);

/// Whether it is a box with each condition on whole faces, as solvers on grids need.
bool is_plain_box(const Problem& problem);

/// Whether points lie in the geometry, if there is one. Shapes: [n, axes] -> [n], bool.
Tensor in_domain(const Problem& problem, const Tensor& points);

/// Whether a box comes near the domain, or near one of its sides. It may say so of one that misses.
bool is_near_domain(const Problem& problem, const CoordinateBox& box,
                    const std::optional<Side>& side = {});

/// Those of the problem's grid that lie in the domain, in the grid's order. Where they are few, as
/// in a thin ring, even points take their place. Shape: [any, axes].
Tensor grid_points_in_domain(const Problem& problem);

/// A component of the outward normal, as it stands in an expression until `with_normals`.
Expression normal_along(int axis);
bool names_normals(const Expression& expression);

/// The expression with `normal_x`, and so `dn`, as they are on these sides. Throws ExpressionError
/// if it names them and there are no sides.
Expression with_normals(const Expression& expression, const std::vector<Side>& sides,
                        const Problem& problem);

/// A function that is negative within a shape or a physical group, as `inside` tests it. Throws
/// ExpressionError if there is none of that name.
Expression region_level(const std::string& name, const std::shared_ptr<const Geometry>& geometry);

/// Whether points lie on a side. Shapes: [n, axes] -> [n], bool.
Tensor on_side(const Problem& problem, const Side& side, const Tensor& points);

/// Whether a family has a side on which points lie, and holds there. Shapes: [n, axes] -> [n],
/// bool.
Tensor holds_at(const Family& family, const Problem& problem, const Tensor& points);

/// Whether points of the boundary have fewer conditions than the equations need there.
/// Shapes: [n, axes] -> [n], bool.
Tensor lacks_condition(const Problem& problem, const Tensor& points);

}  // namespace residua
