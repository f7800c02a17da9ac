#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"
#include "io/result_file.hpp"

namespace residua {

struct NamedTensor {
  std::string name{};
  Tensor values{};
};

/// The values of named tensors, in order.
std::vector<Tensor> values_of(const std::vector<NamedTensor>& tensors);

/// A solution on a tensor grid, or at scattered points. Tensors are float64, on the CPU.
struct GridSolution {
  std::vector<NamedTensor> coordinates{};  ///< t, x, y, z as present.
  std::vector<NamedTensor> fields{};       ///< Indexed in that order, or by point.
  /// Shaped like the fields: one per score of the problem, or none for a prediction.
  std::vector<NamedTensor> scores{};
  std::optional<double> estimated_error{};  ///< Relative, in the L2 norm.
  std::string petsc_options{};              ///< Those that bore on a solver's numbers.
  /// Whether each vector of coordinates, and each field, has one entry for each point.
  bool is_scattered = false;
  /// What a user should know of how its file was read.
  std::vector<std::string> notes{};
  /// The mesh and nodal values of a finite-element solution, which give it between the points too.
  std::vector<NamedTensor> elements{};

  /// Of a field.
  std::vector<int64_t> shape() const;
  /// "on a grid of [3, 4]", or "at 12 scattered points".
  std::string describe_locations() const;
  /// The part at some entries of the first vector of coordinates.
  GridSolution at_rows(const Tensor& rows) const;
};

/// Writes a dataset per coordinate and field, `scores/NAME` for each score that is not simply the
/// field of that name, and the attributes `estimated_error` and `petsc_options` where there are
/// any. Scattered points, which would pass for a grid, go to `axis_names`, `points` and
/// `fields/NAME` instead. The arrays of `elements` go to a group of that name.
void write_solution(const Path& path, const Provenance& provenance, const GridSolution& solution);

/// Its coordinates alone, for a writer that adds the fields block by block.
void write_locations(const GridSolution& solution, ResultWriter& file);

// The readers below check that what they return has the right shape, and throw InputError.

/// Whether an input is to be read as a table in text, and not as HDF5.
bool is_table(const Path& path);

/// Where any HDF5 file in one of those layouts has its values: a solution without fields. The
/// points are scattered too if `fields` are stored with the same shape as all coordinates, or if
/// these are meshes. MATLAB's [1, n] and [n, 1] count as vectors.
GridSolution read_locations(const Hdf5Reader& file, const std::vector<std::string>& axes,
                            const std::vector<std::string>& fields);

/// The same for a file of either kind.
GridSolution read_locations(const Path& path, const std::vector<std::string>& axes,
                            const std::vector<std::string>& fields);

/// The dataset that has a field's values.
std::string dataset_of_field(const Hdf5Reader& file, const std::string& field);

enum class Gaps { refused, allowed };

/// A dataset with one value per location, which is finite, or NaN in a gap.
Tensor read_values(const Hdf5Reader& file, const std::string& name, const GridSolution& locations,
                   Gaps gaps = Gaps::refused);

/// The rows of a table as scattered points, with the fields of the request.
GridSolution read_csv_solution(const Path& path, const ColumnRequest& request);

}  // namespace residua
