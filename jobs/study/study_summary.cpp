#include "jobs/study/study_summary.hpp"

#include <algorithm>
#include <format>

#include "core/error.hpp"
#include "jobs/study/leaves.hpp"

namespace residua {
namespace {

/// A text alone, or any other value after the name of its axis.
std::string name_of(const std::string& axis, const Value& value) {
  return value.is<std::string>() ? describe(value) : axis + " " + describe(value);
}

std::string assignments(const Value& settings) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : leaves_of(settings)) parts.push_back(key + "=" + describe(value));
  return join(parts);
}

std::vector<GridAxis> axes_and_seeds(const Grid& grid) {
  std::vector<GridAxis> axes = grid.axes;
  axes.push_back({.name = "seeds", .values = {grid.seeds.begin(), grid.seeds.end()}});
  return axes;
}

}  // namespace

std::string label_of(const Grid& grid, const Value::Table& cell, int64_t seed) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (i > 0 && grid.axes[i].values.size() == 1) continue;
    parts.push_back(name_of(cell[i].first, cell[i].second));
  }
  return std::format("{}, seed {}", join(parts), seed);
}

std::vector<std::string> describe_grid(const Grid& grid) {
  std::vector<std::string> axes;
  for (const GridAxis& axis : axes_and_seeds(grid)) {
    axes.push_back(axis.name + " " + describe(axis.values));
  }
  std::vector<std::string> lines{join(axes, " x ")};

  Value common = grid.common;
  common.merge(grid.flags);
  if (const std::string shown = assignments(common); !shown.empty()) {
    lines.push_back("with " + shown);
  }
  const std::vector<Value::Table> cells = grid.cells();
  for (const CellRule& rule : grid.rules) {
    const auto applies = [&](const Value::Table& cell) { return rule.applies_to(cell); };
    Value settings = rule.settings;
    for (const auto& [key, value] : leaves_of(grid.flags)) settings.erase(key);
    for (const GridAxis& axis : grid.axes) {
      if (!axis.is_named && !axis.values.front().is<Value::Table>()) settings.erase(axis.name);
    }
    const std::string shown = assignments(settings);
    if (shown.empty() || std::ranges::none_of(cells, applies)) continue;
    std::vector<std::string> conditions;
    for (const auto& [axis, value] : rule.conditions) conditions.push_back(name_of(axis, value));
    lines.push_back(std::format("for {}: {}", join(conditions, " and "), shown));
  }
  return lines;
}

std::string describe_omissions(const Grid& grid, const Grid& full) {
  const std::vector<GridAxis> kept = axes_and_seeds(grid);
  std::vector<std::string> parts;
  for (GridAxis axis : axes_and_seeds(full)) {
    if (const auto own = std::ranges::find(kept, axis.name, &GridAxis::name); own != kept.end()) {
      for (const Value& value : own->values) {
        std::erase_if(axis.values, [&](const Value& v) { return is_same_value(v, value); });
      }
    }
    if (!axis.values.empty()) parts.push_back(axis.name + " " + describe(axis.values));
  }
  return join(parts, "; ");
}

}  // namespace residua
