#pragma once
// The file of a table: one function of some axes, in CSV, HDF5, .npz or .npy.

#include <string>
#include <vector>

#include "io/solution_file.hpp"

namespace residua {

struct TableAxis {
  std::string name{};
  std::string column{};  ///< The column or array that holds it.
  /// An array without coordinates is spread evenly between these.
  double min = 0;
  double max = 1;
  bool periodic = false;
};

struct TableRequest {
  std::string name{};
  /// Where the values are. If it is empty: under `name`, or else in all that is no axis.
  std::string column{};
  /// In the order of an array's indices. Unless they are stated, those that the file has are used.
  std::vector<TableAxis> axes{};
  bool states_axes = false;
  /// Whether an array without coordinates gives the centres of cells, and not their ends.
  bool fills_cells = false;
};

/// One field, on a grid with at least two increasing nodes along each axis, or else at distinct
/// scattered points. All is finite. Throws InputError.
GridSolution read_table_file(const Path& path, const TableRequest& request);

}  // namespace residua
