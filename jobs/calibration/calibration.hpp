#pragma once
// What a data set leaves unsaid, and how to apply it.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/ranking/stored_units.hpp"

namespace residua {

/// A field that stores one of two labels at each point, and the values that they stand for.
struct Mask {
  std::array<double, 2> labels{};
  std::array<double, 2> values{};
};

/// The two values of some fields, rising, if they hold no other and one field holds both.
/// Shape: [C, field].
std::optional<std::array<double, 2>> mask_labels(const Tensor& fields);

/// How a stored array becomes an input.
struct InputConversion {
  /// Its name in the file, if that is not the input's. Empty for the file's only array.
  std::optional<std::string> array{};
  std::optional<Mask> mask{};
  /// Unless it is a mask.
  StoredUnits units{};

  /// Throws InputError, without a file or a place, at an entry that is neither label of the mask.
  Tensor to_physical(const Tensor& stored) const;
};

struct Calibration {
  std::string physics{};
  /// For a problem file, the `problem_digest` of the problem that was calibrated.
  std::string problem{};
  /// As `--set` gives them: attributes, and under `inputs` numbers for all cases. The `duration` of
  /// a problem file moves the end of its [domain].
  Value settings = Value::Table{};
  std::map<std::string, InputConversion> inputs{};
  /// Of true solutions and of predictions.
  StoredUnits solution{};

  /// How far the data lie from the equation's solution, relative to its norm.
  std::optional<double> discrepancy{};
  /// The multiple of the inputs' grid on which the equation matches the data best.
  std::optional<int64_t> refinement{};
  /// The inputs' grid for which those two hold, along each axis of space.
  std::vector<int64_t> points{};

  /// `given` with these settings laid over it.
  Value laid_over(Value given) const;
  /// The attributes `discrepancy`, `refinement`, `truth_scale` and `truth_offset`, as far as they
  /// apply to a library whose inputs have such a grid. Adds to `notes`.
  Value library_attributes(at::IntArrayRef input_points, std::vector<std::string>& notes) const;
};

/// It tells problems apart by what they pose, whatever their comments and training settings.
std::string problem_digest(const std::string& text);

}  // namespace residua
