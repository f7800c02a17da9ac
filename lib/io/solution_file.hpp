#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/files.hpp"
#include "io/result_file.hpp"

namespace residua {

struct NamedTensor {
  std::string name{};
  Tensor values{};
};

/// A solution on a tensor grid. Tensors are float64, on the CPU.
struct GridSolution {
  std::vector<NamedTensor> coordinates{};  ///< t, x, y, z as present.
  std::vector<NamedTensor> fields{};       ///< Indexed in that order.
  /// Shaped like the fields: one per score of the problem, or none for a prediction.
  std::vector<NamedTensor> scores{};
  std::optional<double> estimated_error{};  ///< Relative, in the L2 norm.
  std::string petsc_options{};              ///< Those that bore on a solver's numbers.
};

/// Writes a dataset per coordinate and field, `scores/NAME` for each score that is not simply the
/// field of that name, and the attributes `estimated_error` and `petsc_options` where there are
/// any.
void write_solution(const Path& path, const Provenance& provenance, const GridSolution& solution);

// The readers below take any HDF5 file in that layout, check that what they return has the right
// shape and is finite, and throw InputError.

/// The coordinate vectors named `axes`. MATLAB's [1, n] and [n, 1] count as vectors.
std::vector<NamedTensor> read_coordinates(const Path& path, const std::vector<std::string>& axes);

/// A dataset with one value per point of the grid.
Tensor read_on_grid(const Hdf5Reader& file, const std::string& name,
                    const std::vector<NamedTensor>& coordinates);

/// Coordinates and fields from a CSV with one row per point of a tensor grid, in any order.
GridSolution read_csv_solution(const Path& path, const std::vector<std::string>& axes,
                               const std::vector<std::string>& fields);

}  // namespace residua
