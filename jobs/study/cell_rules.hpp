#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace residua {

/// A setting, such as "train.lr", or "problem", with the values that it takes.
struct GridAxis {
  std::string name;
  Value::Array values;
  /// It is no setting: its values are names, to which rules give their meaning.
  bool is_named = false;
};

/// Settings for part of a grid: those of one table `[when.AXIS.VALUE]`, which may lie in another.
struct CellRule {
  /// A value for each of some axes.
  Value::Table conditions{};
  Value settings{};

  bool applies_to(const Value::Table& cell) const;
};

/// Whether two values of an axis are one: 1 is 1.0.
bool is_same_value(const Value& a, const Value& b);

/// The rules of a `when` table, in the order written, each before those within it. Throws
/// InputError for an axis or a value that is not among `known`.
std::vector<CellRule> read_cell_rules(const Value& when, const std::vector<GridAxis>& known);

/// Whether the axis is a plain word with texts for values, which no setting is, and has rules.
/// Throws InputError if one of its values then has none.
bool is_named_axis(const GridAxis& axis, const std::vector<CellRule>& rules);

}  // namespace residua
