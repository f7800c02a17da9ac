#include "geometry/msh_file.hpp"

#include <gmshc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <format>
#include <regex>
#include <system_error>

#include "core/error.hpp"
#include "geometry/gmsh.hpp"
#include "geometry/simplex.hpp"
#include "geometry/topology.hpp"

namespace residua {
namespace {

InputError mesh_fault(const std::string& cause, const std::string& remedy) {
  return InputError({.cause = cause, .remedy = remedy});
}

constexpr const char* export_again = "export the mesh again from Gmsh, as .msh of version 4 or 2";

/// Without what an editor or a transfer may have added to a text.
std::string checked_msh(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(" \t\r\n")));
  const std::string head(bytes.substr(0, 64));
  std::smatch format;
  if (!std::regex_search(head, format, std::regex(R"(^\$MeshFormat\s+[2-4][.0-9]* +([01]) )"))) {
    throw mesh_fault("it does not start with $MeshFormat, as a mesh of Gmsh does",
                     "for a .geo script or a CAD model, make the mesh first: gmsh -2 part.geo");
  }
  std::string text(bytes);
  if (format[1] == "0") {
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    std::erase(text, '\r');
  }
  const std::size_t end = text.rfind("$EndElements");
  if (end == std::string::npos || text.rfind("$EndNodes", end) == std::string::npos) {
    throw mesh_fault("it has no nodes or elements, or is cut short", export_again);
  }
  // Results may follow, which are of no use here.
  return text.substr(0, end) + "$EndElements\n";
}

/// From memory, where no file of options lies beside it for Gmsh to run.
void merge_msh(const GmshSession& gmsh, const std::string& text) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fdopen(memfd_create("mesh", MFD_CLOEXEC), "w"),
                                                   &std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), "handing a mesh to Gmsh");
  }
  const std::string path = std::format("/proc/self/fd/{}", fileno(file.get()));
  try {
    RESIDUA_GMSH(gmsh, Merge, path.c_str());
  } catch (const InputError& failure) {
    throw mesh_fault(std::regex_replace(failure.fault().cause, std::regex(path), "the mesh"),
                     export_again);
  }
}

std::vector<int> element_types(const GmshSession& gmsh, int dimension) {
  int* types = nullptr;
  std::size_t size = 0;
  RESIDUA_GMSH(gmsh, ModelMeshGetElementTypes, &types, &size, dimension, -1);
  return gmsh.taken(types, size);
}

/// The entities of each physical group of a dimension, by its name.
std::map<std::string, std::vector<int>> physical_groups(const GmshSession& gmsh, int dimension) {
  int* array = nullptr;
  std::size_t size = 0;
  RESIDUA_GMSH(gmsh, ModelGetPhysicalGroups, &array, &size, dimension);
  const std::vector<int> pairs = gmsh.taken(array, size);
  std::map<std::string, std::vector<int>> groups;
  for (std::size_t k = 1; k < pairs.size(); k += 2) {
    char* text = nullptr;
    RESIDUA_GMSH(gmsh, ModelGetPhysicalName, dimension, pairs[k], &text);
    const std::vector<char> name = gmsh.taken(text, std::strlen(text));
    RESIDUA_GMSH(gmsh, ModelGetEntitiesForPhysicalGroup, dimension, pairs[k], &array, &size);
    std::vector<int>& entities =
        groups[name.empty() ? std::to_string(pairs[k]) : std::string(name.begin(), name.end())];
    std::ranges::copy(gmsh.taken(array, size), std::back_inserter(entities));
  }
  return groups;
}

void require_sound_cells(const Mesh& mesh) {
  for (const Simplex& cell : simplices_of(mesh.nodes, mesh.cells, mesh.dimension())) {
    if (cell.measure() > 1e-14 * std::pow(cell.diameter(), mesh.dimension())) continue;
    throw mesh_fault(std::format("its cell at ({:g}, {:g}, {:g}) is flat", cell.corners[0][0],
                                 cell.corners[0][1], cell.corners[0][2]),
                     "mesh the domain again");
  }
}

}  // namespace

NamedMesh read_msh(std::string_view bytes) {
  const std::string text = checked_msh(bytes);
  const GmshSession gmsh;
  merge_msh(gmsh, text);
  const int dimension = element_types(gmsh, 3).empty() ? 2 : 3;
  const std::vector<int> types = element_types(gmsh, dimension);
  if (types.empty()) {
    throw mesh_fault(
        "it has no triangles or tetrahedra",
        "put the surfaces or volumes into a physical group too: Gmsh saves only those");
  }
  const int order = types[0] == GmshSession::element_type(dimension, 2) ? 2 : 1;
  if (types != std::vector{GmshSession::element_type(dimension, order)}) {
    throw mesh_fault("its cells are not all triangles, or all tetrahedra, of order 1 or 2",
                     "mesh it again without recombining, at one of those orders");
  }

  const auto [nodes, rows] = gmsh.nodes();
  std::vector<Tensor> cells;
  std::map<int, Tensor> cells_of;
  int64_t count = 0;
  for (const int entity : gmsh.entities(dimension)) {
    cells.push_back(gmsh.simplices(dimension, order, entity, rows));
    cells_of[entity] = at::arange(count, count + cells.back().size(0));
    count += cells.back().size(0);
  }
  // Version 2 repeats a cell for each group that it is in.
  const auto [distinct, numbers, repeats] = at::unique_dim(at::cat(cells), 0, true, true);
  const Tensor used = nodes.index_select(0, distinct.flatten());
  const Tensor extents = used.amax(0) - used.amin(0);
  if (!extents.isfinite().all().item<bool>()) {
    throw mesh_fault("a coordinate of a node is not finite", export_again);
  }
  if (dimension == 2 && (extents[2] > 1e-9 * extents.max()).item<bool>()) {
    throw mesh_fault(
        "it is a surface that does not lie in a plane of constant z",
        "mesh the volume and put it into a physical group, or turn it into that plane");
  }

  NamedMesh named{.mesh = {.order = order,
                           .nodes = nodes.narrow(1, 0, dimension).contiguous(),
                           .cells = distinct}};
  for (const auto& [name, entities] : physical_groups(gmsh, dimension)) {
    std::vector<Tensor> own{at::empty({0}, at::kLong)};
    for (const int entity : entities) own.push_back(numbers.take(cells_of.at(entity)));
    named.region_names.push_back(name);
    named.mesh.region_cells.push_back(std::get<0>(at::_unique(at::cat(own))));
  }
  std::vector<Tensor> parts;
  for (const auto& [name, entities] : physical_groups(gmsh, dimension - 1)) {
    std::vector<Tensor> own{at::empty({0, dimension}, at::kLong)};
    for (const int entity : entities) {
      for (const int any : {1, 2}) {
        own.push_back(gmsh.simplices(dimension - 1, any, entity, rows).narrow(1, 0, dimension));
      }
    }
    named.part_names.push_back(name);
    parts.push_back(at::cat(own));
  }
  named.mesh = assembled(std::move(named.mesh), parts);
  require_sound_cells(named.mesh);
  return named;
}

}  // namespace residua
