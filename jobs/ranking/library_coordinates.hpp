#pragma once

#include <string>
#include <vector>

#include "jobs/import/stored_array.hpp"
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

/// Compares the coordinates that a library gives with the grid that it declares. They are the
/// vectors named after an axis at the root or under /coordinates, /coords, /grid or /inputs, and
/// the scales attached to `arrays`. An axis that is declared again, with other points, is that of a
/// task grid, and a vector may have either length. Throws InputError where they disagree.
CoordinateCheck check_coordinates(const Hdf5Reader& file, const std::vector<CaseArray>& arrays,
                                  const std::vector<AxisCoordinates>& declared);

enum class Duration { declared, any };

/// Compares the vectors of times in a file of any format with the time among the declared `axes`.
/// With `Duration::any` they need only be even. Throws InputError where they disagree.
void check_times(const ArrayFile& file, const std::vector<AxisCoordinates>& axes, int64_t frames,
                 Duration duration);

}  // namespace residua
