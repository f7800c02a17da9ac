#pragma once
// The grid of a library to be made, read from the shapes of its inputs, or else of its first model.
// All errors are InputError.

#include <memory>
#include <vector>

#include "jobs/import/input_arrays.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

struct InputGrid {
  /// Of a candidate, starting with "case".
  AxisNames axes{};
  /// Of one frame, or of a stationary field.
  std::vector<int64_t> shape{};
  /// In the array that told the grid.
  int64_t cases = 0;
  /// The physics' inputs on it.
  std::vector<InputLayout> layouts{};

  bool has_time() const { return axes[1] == "time"; }
  /// The physics on it, for models of so many frames. Errors name `file`.
  std::unique_ptr<PhysicsFamily> family(const Settings& attributes, int64_t frames,
                                        const Path& file) const;
};

InputGrid find_input_grid(const ImportRequest& request, const InputArrays& arrays,
                          const Value& attributes, PhysicsKind kind);

/// What `--axes` says of an input.
StatedAxes stated_axes(const std::string& input, const ImportRequest& request);
bool is_one_number(const StoredArray& array);
/// Its axes after the first, not counting those of length 1.
int64_t axes_per_case(const StoredArray& array);
/// The axes of an input that has `per_case` of them in each case.
AxisNames input_axes(AxisNames candidate, std::size_t per_case);

}  // namespace residua
