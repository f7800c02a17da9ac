#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/ranking/case_array.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// The coordinate vectors of a library, by dataset.
struct CoordinateCheck {
  std::vector<std::string> agreeing{};
  /// Those at the root whose name is an axis's, but whose shape is not, or which hold text or
  /// an index.
  std::vector<std::string> passed_over{};
};

/// Whether a vector numbers the frames or a solver's steps, and so measures nothing. Shapes: [n].
bool is_an_index(const std::string& name, const Tensor& given, const Tensor& declared);

/// How a vector, in float64, departs from the declared points, if it does.
std::optional<Fault> disagreement(const Tensor& given, const AxisCoordinates& declared);

/// Compares the coordinates that a library gives with the grid that it declares. They are the
/// vectors named after an axis at the root or under /coordinates, /coords, /grid or /inputs, and
/// the scales attached to `arrays`. An axis that is declared again, with other points, is that of a
/// task grid, and a vector may have either length. Throws InputError where they disagree.
CoordinateCheck check_coordinates(const Hdf5Reader& file, const std::vector<CaseArray>& arrays,
                                  const std::vector<AxisCoordinates>& declared);

}  // namespace residua
