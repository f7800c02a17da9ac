#pragma once
// A problem's domain and its sides, whether it is a box, a shape or a mesh.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "geometry/geometry.hpp"

namespace residua {

/// The problem's own geometry, or that of its box, or null unless it has two or three axes in space.
std::shared_ptr<const Geometry> geometry_of(const Problem& problem);

/// The index of a side in `boundary_names`, or none for a side of another axis, such as time.
std::optional<int> part_of(const Side& side, const Geometry& geometry);

/// The sides that a name stands for: a face such as x_min, `box`, a shape or a physical group.
/// Throws ExpressionError if there are none.
std::vector<Side> sides_named(const std::string& name, const Problem& problem);

/// The expression with `normal_x`, and so `dn`, as they are on these sides.
Expression with_normals(const Expression& expression, const std::vector<Side>& sides,
                        const Problem& problem);

/// Whether points lie in the geometry, if there is one. Shapes: [n, axes] -> [n], bool.
Tensor in_domain(const Problem& problem, const Tensor& points);

}  // namespace residua
