#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/ranking/array_store.hpp"

namespace residua {

/// Consecutive cases of a library.
struct CaseRange {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

/// Names of axes, in order: {"case", "time", "x"}.
using AxisNames = std::vector<std::string>;

/// "[case, time, x]".
std::string describe_axes(const AxisNames& axes);

/// How many of them are axes of space.
int64_t count_space_axes(const AxisNames& axes);

/// The axis that a dimension's label or a coordinate's name stands for, in any letter case: case,
/// time, x, y, z, point or field. Empty if it is none of them.
std::string axis_meant_by(const std::string& name);

/// A dataset with one entry per case, seen with its axes in the order that is asked for.
///
/// The stored order is that one, unless the dataset's dimension labels, or the names of its
/// dimension scales, settle another. Sizes never decide.
class CaseArray {
 public:
  /// `axes` starts with "case", and has one name for each of the dataset's axes; a scalar, or a
  /// vector of points, lacks it and stands for every case. Throws InputError if the labels fit no
  /// order, or several.
  CaseArray(const ArrayStore& store, std::string dataset, AxisNames axes);

  const std::string& dataset() const { return dataset_; }
  const AxisNames& axes() const { return axes_; }
  /// In the order of `axes()`.
  const std::vector<int64_t>& shape() const { return shape_; }
  bool is_reordered() const;
  /// The shape as stored, with its axes if they are reordered: "[6, 64, 9] as [case, x, time]".
  std::string describe_stored() const;
  /// The datasets attached as scales, by axis.
  const std::map<std::string, std::string>& scales() const { return scales_; }

  /// The entries of some cases, in float32 or float64. Shape: [cases, entry].
  Tensor read(const ArrayStore& store, CaseRange range) const;

 private:
  std::string dataset_;
  AxisNames axes_;
  std::vector<int64_t> stored_at_;  // Where the file keeps each of `axes_`.
  std::vector<int64_t> shape_;
  std::map<std::string, std::string> scales_;
};

}  // namespace residua
