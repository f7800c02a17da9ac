#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/study/cell_rules.hpp"
#include "jobs/study/study.hpp"

namespace residua {

/// A training study taken apart and checked. A run's settings are, each laid over the last: its
/// problem's, `common`, those of the `rules` that apply, its cell's, and `flags`.
struct Grid {
  /// The first is "problem". A flag that sets an axis leaves it that one value.
  std::vector<GridAxis> axes{};
  std::vector<std::int64_t> seeds{};
  Value common{};
  Value flags{};
  /// `rows` and `columns`, which together hold every axis that varies, and `baseline`; and where
  /// they are given, `by` and `extra`.
  Value report{};
  std::vector<CellRule> rules{};
  /// Whether each arm gets a baseline run that is stretched to its time.
  bool equal_time = false;
  /// Whether each arm is compared with the baseline point by point.
  bool pointwise = false;

  /// The product of the axes, the last varying fastest: tables from axis to value.
  std::vector<Value::Table> cells() const;
  /// The cell that this one is compared with: itself, if it is a baseline or there is none.
  Value::Table baseline_of(Value::Table cell) const;
};

/// Throws InputError.
Grid read_grid(const StudyFile& study);

}  // namespace residua
