#pragma once
// A calibration while it is being fitted: a list of numbers, each free or held, and of conventions.

#include <cmath>

#include "jobs/calibration/calibration.hpp"
#include "jobs/calibration/examples.hpp"

namespace residua::fitting {

/// Where a value comes from. Of several that the examples cannot tell apart, the first is fitted.
enum class Source { missing, assumed, given };

struct Number {
  enum class Role {
    attribute,
    constant,  ///< An input that is one number in all cases.
    input_scale,
    first_mask_value,
    second_mask_value,
    solution_scale,
    solution_offset
  };

  Role role = Role::attribute;
  /// The attribute or the input.
  std::string key{};
  Source source = Source::assumed;
  /// What it is while it is held.
  double start = 1;
  double value = start;
  /// Whether it changes by factors, and so keeps its sign.
  bool is_multiplicative = true;
  bool may_be_zero = false;
  /// Whether the search may try the opposite sign.
  bool may_flip = false;
  double min = -HUGE_VAL;
  double max = HUGE_VAL;
  /// The magnitude from which the search for a missing number works its way up.
  double smallest = 1e-6;
  /// Whether a library can leave it out while it has its start.
  bool is_optional = false;
  /// As in `NumberAttribute`, by `name()`.
  std::string follows{};
  std::pair<std::string, std::string> only_with{};

  bool is_free = false;
  bool is_fixed = false;  ///< By the user.
  /// The size of the residuals' derivative by it, when that was last taken.
  double sensitivity = 0;

  std::string name() const;
};

struct Convention {
  std::string name{};
  std::vector<std::string> options{};
  std::string start{};
  std::string value = start;
  Source source = Source::assumed;
  bool is_fixed = false;
};

struct Hypothesis {
  /// What is not fitted: other attributes, which inputs are stored, and the labels of masks.
  Calibration base{};
  /// Sorted by source, and then by how readily each should change.
  std::vector<Number> numbers{};
  std::vector<Convention> conventions{};
  /// As in `ProxyOptions`.
  std::optional<int> level{};

  /// Whether a number has a meaning under the conventions.
  bool applies(const Number& number) const;
  /// Its own value, or while it is held that of the number that it follows.
  double value_of(const Number& number) const;
  void release(std::size_t index);
  std::vector<std::size_t> free_numbers() const;

  Calibration calibration() const;
};

/// All that the physics declares and the examples may tell, with every number held at its start.
/// The examples are finite, in float64. Throws InputError.
Hypothesis first_hypothesis(const SolvedExamples& examples);

/// The shape of a frame on the grid of the inputs, or of the solutions if no input is a field.
std::vector<int64_t> input_frame(const SolvedExamples& examples, bool has_time, int64_t space_axes);

}  // namespace residua::fitting
