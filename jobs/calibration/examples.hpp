#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "core/value.hpp"

namespace residua {

/// C solved cases as a data set stores them. Tensors may have any real type and device.
struct SolvedExamples {
  /// `physics`, and what is known of its attributes and, under `inputs`, of numbers for all cases.
  /// They are kept unless the examples contradict them.
  Value settings = Value::Table{};
  /// By the physics' names. Fields may be finer than the solutions. Shapes: [C, input].
  std::map<std::string, Tensor> inputs{};
  /// Shape: [C, prediction], with a time axis of length 1 for final frames.
  Tensor solutions{};
  /// The names of values that stay as they are, whatever the examples say: "duration",
  /// "inputs.viscosity", or "solution" for both "solution.scale" and "solution.offset".
  std::vector<std::string> fixed{};
};

}  // namespace residua
