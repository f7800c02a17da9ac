#pragma once

#include <string>
#include <vector>

#include "jobs/import/stored_array.hpp"

namespace residua {

/// What a user has said of an array's axes.
struct StatedAxes {
  /// What `--axes` calls the array: a model's name, or "inputs.initial".
  std::string subject{};
  /// In the stored order. Empty if nothing was said.
  AxisNames order{};
};

/// A stored array, seen with a library's axes.
///
/// Axes of length 1 other than the cases' are dropped. The rest are in the stated
/// order, or else the labelled one, or else the library's. Sizes never decide an order. An array
/// without a time axis is seen with one of length 1. All errors are InputError.
class ArrangedArray {
 public:
  /// `axes` starts with "case". `last_extents` are those that the last axes must have.
  ArrangedArray(StoredArray stored, const StatedAxes& stated, const AxisNames& axes,
                at::IntArrayRef last_extents);

  const StoredArray& stored() const { return stored_; }
  /// In the order of `axes`.
  const std::vector<int64_t>& shape() const { return shape_; }

  Tensor read(int64_t index) const;
  /// Consecutive cases, with that axis. Of floats in memory it is a view, where one will do.
  Tensor read(int64_t first, int64_t count) const;

 private:
  StoredArray stored_;
  std::vector<int64_t> order_;  // Of all stored axes: the cases' first, and the dropped ones last.
  std::vector<int64_t> shape_;
};

/// The axes in a text such as "case,channel,x". Throws InputError.
AxisNames parse_axes(const std::string& text, const std::string& flag = "--axes");

}  // namespace residua
