#pragma once
// The part of `read_problem` that concerns [shapes], `domain.shape` and `domain.mesh`.

#include <memory>
#include <string>
#include <vector>

#include "equation/scope.hpp"

namespace residua {

/// x and y, or x, y and z, if [domain] names a mesh; otherwise none.
std::vector<std::string> mesh_axis_names(const Settings& domain);

/// Null for a plain box. `axes` are the letters of [domain].
std::shared_ptr<const Geometry> read_geometry(const Settings& root,
                                              const std::vector<std::string>& axes, Scope& scope);

}  // namespace residua
