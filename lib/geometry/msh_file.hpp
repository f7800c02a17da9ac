#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "geometry/mesh.hpp"

namespace residua {

/// A mesh whose parts and regions are a file's physical groups. A group without a name has its
/// number for one.
struct NamedMesh {
  Mesh mesh{};
  std::vector<std::string> part_names{};
  std::vector<std::string> region_names{};
};

/// Reads the bytes of a file in any version of Gmsh's MSH format from 2 on, as text or binary.
/// Gmsh runs whatever else it is given as a script, so that is refused. Throws InputError.
NamedMesh read_msh(std::string_view bytes);

}  // namespace residua
