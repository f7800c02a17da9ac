#include "jobs/study/grid_report.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/settings.hpp"
#include "core/unknown_names.hpp"

namespace residua {
namespace {

using Names = std::vector<std::string>;

/// The tables that `report.extra` can ask for.
const Names extra_tables = {"milestones", "mechanisms", "anisotropy"};

const GridAxis& find_axis(const Grid& grid, const std::string& name, const Settings& report,
                          const char* key) {
  const auto axis = std::ranges::find(grid.axes, name, &GridAxis::name);
  if (axis == grid.axes.end()) {
    throw UnknownKey(report.error(key, "`" + name + "` is not an axis of [grid]",
                                  suggest(name, names_of(grid.axes))));
  }
  return *axis;
}

/// By default the native method. Empty where there is nothing to compare with it, as when a flag
/// has narrowed its axis; `narrowed` names such axes.
Value::Table read_baseline(const Grid& grid, const Settings& report, const Names& narrowed) {
  const Value* given = report.raw("baseline");
  const bool has_methods =
      std::ranges::find(grid.axes, "train.method", &GridAxis::name) != grid.axes.end();
  if (!given && !has_methods) return {};

  Value::Table baseline = {{"train.method", "native"}};
  if (given) baseline = given->as<Value::Table>();
  std::size_t arms = 1;
  for (auto& [name, value] : baseline) {
    const GridAxis& axis = find_axis(grid, name, report, "baseline");
    const auto found =
        std::ranges::find_if(axis.values, [&](const Value& v) { return is_same_value(v, value); });
    if (found == axis.values.end()) {
      if (!given || std::ranges::count(narrowed, name) > 0) return {};
      throw report.error("baseline", describe(value) + " is not a value of `" + name + "`",
                         "use one of " + describe(axis.values));
    }
    value = *found;
    arms *= axis.values.size();
  }
  return arms > 1 ? baseline : Value::Table{};
}

/// The axes by whose values ratios are averaged. Without a baseline there are no ratios.
Names read_groups(const Grid& grid, const Settings& report, const Value::Table& baseline) {
  Names by = report.texts("by", {});
  for (const std::string& name : by) {
    find_axis(grid, name, report, "by");
    if (std::ranges::count(by, name) > 1) {
      throw report.error("by", "`" + name + "` is listed twice", "list it once");
    }
    if (std::ranges::count(baseline, name, &Value::Table::value_type::first) > 0) {
      throw report.error("by", "`" + name + "` tells the arms apart, which are never averaged",
                         "name an axis that the baseline does not");
    }
  }
  return by;
}

/// The axis whose values are trials, of which the report takes the best. Empty if there is none.
std::string read_tuned_axis(const Grid& grid, const Settings& report, const Value::Table& baseline,
                            const Names& by) {
  const std::string name = report.text("tuned", "");
  if (name.empty()) return name;
  find_axis(grid, name, report, "tuned");
  if (name == "problem" || std::ranges::count(by, name) > 0 ||
      std::ranges::count(baseline, name, &Value::Table::value_type::first) > 0) {
    throw report.error(
        "tuned", "`" + name + "` tells apart what is compared, so it is no trial",
        "name an axis that is not the problem, and is in neither `baseline` nor `by`");
  }
  return name;
}

Names read_extra_tables(const Settings& report) {
  Names extra = report.texts("extra", {});
  for (const std::string& name : extra) {
    if (std::ranges::count(extra_tables, name) > 0) continue;
    throw report.error("extra", "`" + name + "` is not known", suggest(name, extra_tables));
  }
  return extra;
}

}  // namespace

Value read_grid_report(const Grid& grid, const Value& given, const Names& narrowed) {
  const Settings report = Settings(Value::Table{{"report", given}}).table("report");
  const Value::Table baseline = read_baseline(grid, report, narrowed);
  Names rows = report.texts("rows", {});
  Names columns = report.texts("columns", {});
  const Names by = read_groups(grid, report, baseline);
  const Names extra = read_extra_tables(report);
  const std::string tuned = read_tuned_axis(grid, report, baseline, by);
  report.refuse_unread();

  std::set<std::string> placed{tuned};
  for (const auto& [key, names] : {std::pair{"rows", rows}, std::pair{"columns", columns}}) {
    for (const std::string& name : names) {
      find_axis(grid, name, report, key);
      if (!placed.insert(name).second) {
        throw report.error(key, "`" + name + "` is placed twice",
                           "make it a row, a column or the tuned axis");
      }
    }
  }
  // Runs with different settings are never pooled, so every axis that varies needs a place.
  for (const GridAxis& axis : grid.axes) {
    const bool is_problem = axis.name == "problem";
    if (placed.contains(axis.name) || (axis.values.size() == 1 && !is_problem)) continue;
    const bool is_arm =
        std::ranges::count(baseline, axis.name, &Value::Table::value_type::first) > 0;
    const bool suits_columns = baseline.empty() ? !is_problem && columns.empty() : is_arm;
    (suits_columns && !report.has("columns") ? columns : rows).push_back(axis.name);
  }
  Value checked = Value::Table{{"rows", Value::array_of(rows)},
                               {"columns", Value::array_of(columns)},
                               {"baseline", baseline}};
  if (!by.empty()) checked["by"] = Value::array_of(by);
  if (!extra.empty()) checked["extra"] = Value::array_of(extra);
  if (!tuned.empty()) checked["tuned"] = tuned;
  return checked;
}

}  // namespace residua
