#pragma once

#include <map>
#include <string>

#include "jobs/ranking/library.hpp"

namespace residua {

/// A library in memory, with a file's attributes and shapes. Tensors may have any real type,
/// strides and device. They are shared, not copied, and converted one case at a time.
struct LibraryArrays {
  /// `physics` and its settings.
  Value attributes = Value::Table{};
  /// By name. Shapes: [C, input], or [] for one number in all cases.
  std::map<std::string, Tensor> inputs{};
  /// By name. Shapes: [C, prediction].
  std::map<std::string, Tensor> models{};
  /// By the models' names, for the baseline `validation_loss`.
  std::map<std::string, double> validation_losses{};
};

/// Checks them as a file is checked, and also refuses an unknown attribute. Throws InputError.
Library library_of(const LibraryArrays& arrays);

}  // namespace residua
