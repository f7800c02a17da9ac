#pragma once

#include <functional>

#include "geometry/geometry.hpp"
#include "geometry/solid.hpp"

namespace residua {

/// A mesh of second order by OpenCASCADE and Gmsh, with the parts and regions of `Geometry`. Curved
/// boundaries get more edges than are asked for where cells would otherwise fold, as in a thin
/// ring. Of the request, it ignores `order` and `corner_ratio`. Throws InputError.
Mesh mesh_of_solids(const SolidModel& model, const Frame& frame, MeshRequest request);

/// The facets that lie on the surface where a function is zero, to within a distance.
Tensor facets_where_zero(const Mesh& mesh, const Tensor& facets,
                         const std::function<double(const Vec3&)>& level, double tolerance);

/// Those on each face of a frame.
std::vector<Tensor> facets_on_faces(const Mesh& mesh, const Frame& frame);

}  // namespace residua
