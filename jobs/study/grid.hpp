#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/study/cell_rules.hpp"
#include "jobs/study/study.hpp"

namespace residua {

/// A study's axes, seeds and settings, checked.
struct Grid {
  /// The first is "problem", or "physics". A flag that sets an axis leaves it that one value.
  std::vector<GridAxis> axes{};
  std::vector<std::int64_t> seeds{};
  Value common{};
  Value flags{};
  /// `rows` and `columns`, which together hold every axis that varies, and `baseline`; and where
  /// they are given, `by`, `extra` and `tuned`.
  Value report{};
  std::vector<CellRule> rules{};
  /// Whether each arm gets a baseline run that is stretched to its time.
  bool equal_time = false;
  /// Whether each arm is compared with the baseline point by point.
  bool pointwise = false;

  /// The product of the axes, the last varying fastest: tables from axis to value.
  std::vector<Value::Table> cells() const;
  /// Lays over `base`, in turn: `common`, the `rules` that apply, the cell's values on every axis
  /// but the first, and `flags`.
  Value settings_of(const Value::Table& cell, Value base) const;
  /// The cell that this one is compared with: itself, if it is a baseline or there is none.
  Value::Table baseline_of(Value::Table cell) const;
};

/// A training study's. Throws InputError.
Grid read_grid(const StudyFile& study);

/// That of a ranking study which names a `physics`. It has no report and no comparisons.
/// Throws InputError.
Grid read_ranking_grid(const StudyFile& study);

}  // namespace residua
