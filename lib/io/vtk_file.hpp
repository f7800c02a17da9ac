#pragma once
// VTK's XML formats, which ParaView and VisIt open.

#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

struct VtkArray {
  std::string name{};
  int64_t components = 1;
};

/// An unstructured grid whose cells are all of one kind.
struct VtuLayout {
  int64_t points = 0;
  int64_t cells = 0;
  /// These two tell the kind: a vertex, a quadrilateral, a hexahedron, or a simplex of order 1
  /// or 2.
  int cell_dimension = 0;
  int64_t nodes_per_cell = 1;
  /// What each point has a value of.
  std::vector<VtkArray> arrays{};
  /// Numbers that hold for the whole grid.
  std::vector<std::pair<std::string, double>> constants{};
};

/// Writes a .vtu file in pieces, so that it may be larger than memory. Numbers keep every bit.
class VtuWriter {
 public:
  VtuWriter(Path path, VtuLayout layout);

  /// The next points. Shapes: [n, 3], and [n, components] for each array, all float64.
  void add_points(const Tensor& places, const std::vector<Tensor>& arrays);
  /// The next cells, with their nodes in VTK's order. Shape: [n, nodes per cell], int64.
  void add_cells(const Tensor& nodes);
  /// Once all of both have been added. Throws std::system_error if the file was not written.
  void close();

 private:
  /// The room in the file for the base64 text of one array.
  struct Slot {
    std::streamoff next = 0;
    int64_t missing_bytes = 0;
    std::string unencoded{};
  };

  void reserve(const std::string& attributes, int64_t bytes);
  void append(Slot& slot, const Tensor& values);

  Path path_;
  VtuLayout layout_;
  std::ofstream stream_;
  std::vector<Slot> slots_;  ///< The arrays, the points, and the cells' nodes, ends and types.
  int64_t added_cells_ = 0;
};

/// A .pvd file, which lists the time and the file name of each frame.
std::string pvd_text(const std::vector<std::pair<double, std::string>>& frames);

}  // namespace residua
