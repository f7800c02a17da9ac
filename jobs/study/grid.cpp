#include "jobs/study/grid.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "core/settings.hpp"
#include "core/unknown_names.hpp"
#include "jobs/study/grid_report.hpp"
#include "jobs/study/leaves.hpp"

namespace residua {
namespace {

using Names = std::vector<std::string>;

constexpr double max_runs = 1e6;

InputError error_at(const Value& value, const std::string& key, std::string cause,
                    std::string remedy) {
  return InputError({.file = value.origin().file,
                     .place = describe_place(value.origin(), key),
                     .cause = std::move(cause),
                     .remedy = std::move(remedy)});
}

/// How the grids of training and ranking studies differ.
struct GridKind {
  /// The first axis.
  std::string subject;
  /// The axes that may also be written outside [grid].
  Names top_axes;
  /// Whether it has [report], `equal_time` and `pointwise`.
  bool compares;
};

const GridKind training_grid{
    .subject = "problem", .top_axes = {"problem", "seeds", "train.seed"}, .compares = true};
const GridKind ranking_grid{
    .subject = "physics", .top_axes = {"physics", "seeds"}, .compares = false};

/// One source of settings, the file or the flags, with the study's own keys set apart.
struct Layer {
  /// By literal key, however it was spelled: "train.lr" or train.lr. The subject and `seeds` too.
  Value axes = Value::Table{};
  Value report = Value::Table{};
  Value when = Value::Table{};
  /// `equal_time` and `pointwise`.
  Value comparisons = Value::Table{};
  Value rest = Value::Table{};
};

Value take_table(Value& from, const std::string& key) {
  Settings(from).table(key);
  Value table = from.find(key) ? from.at(key) : Value::Table{};
  from.erase(key);
  return table;
}

Value merged(Value earlier, const Value& later) {
  earlier.merge(later);
  return earlier;
}

void take_comparisons(Value& given, Layer& layer) {
  layer.report = take_table(given, "report");
  for (const char* key : {"equal_time", "pointwise"}) {
    if (const Value* value = given.find(key)) layer.comparisons[key] = *value;
    given.erase(key);
  }
  if (const Value* baseline = layer.report.find("baseline")) {
    Settings(layer.report).table("baseline");
    layer.report["baseline"] = Value(leaves_of(*baseline)).written_at(baseline->origin());
  }
}

Layer split(Value given, const GridKind& kind) {
  Layer layer{.when = take_table(given, "when")};
  Names own_keys = {kind.subject, "seeds", "grid", "when", "extends"};
  if (kind.compares) {
    take_comparisons(given, layer);
    own_keys.insert(own_keys.end(), {"report", "equal_time", "pointwise"});
  }
  // Of two spellings of one axis, the later is that of a [scale] table.
  Value grid = Value::Table{};
  for (const auto& [key, values] : leaves_of(take_table(given, "grid"))) grid[key] = values;
  Value::Table axes = grid.as<Value::Table>();
  for (const std::string& key : kind.top_axes) {
    if (const Value* value = given.find(key)) axes.emplace_back(key, *value);
    given.erase(key);
  }
  for (const auto& [key, values] : axes) {
    Value& axis = layer.axes[key == "train.seed" ? "seeds" : key];
    if (!axis.is_null()) throw error_at(values, key, "is given twice", "keep one");
    axis = values;
  }
  // A cell would refuse these too, but could not suggest a study's own keys.
  for (const auto& [key, value] : given.as<Value::Table>()) {
    for (const std::string& own : own_keys) {
      if (!nearest_name(key, {own})) continue;
      throw UnknownKey(error_at(value, key, "unknown key", suggest(key, {own})));
    }
  }
  layer.rest = std::move(given);
  return layer;
}

GridAxis read_axis(const std::string& name, const Value& given) {
  GridAxis axis{.name = name, .values = as_list(given)};
  if (axis.values.empty()) throw error_at(given, name, "has no values", "list at least one");
  std::set<std::string> seen;
  for (const Value& value : axis.values) {
    if (!seen.insert(describe(value.is_number() ? Value(value.number()) : value)).second) {
      throw error_at(value, name, describe(value) + " is listed twice, and would count twice",
                     "list each value once");
    }
  }
  return axis;
}

/// Where an axis's values are tables, flags replace their entries, so that no run is reported under
/// a value that it did not use. Values that thus become equal are one.
GridAxis overridden(const GridAxis& axis, const Value& flags) {
  GridAxis result{.name = axis.name, .values = {}};
  std::set<std::string> seen;
  for (Value value : axis.values) {
    if (value.is<Value::Table>()) {
      for (const auto& [key, entry] : leaves_of(value)) {
        if (const Value* flag = flags.find(axis.name + "." + key)) value.set(key, *flag);
      }
    }
    if (seen.insert(describe(value)).second) result.values.push_back(std::move(value));
  }
  return result;
}

/// Adds the values that a study's axes take in its file, also at paper scale and in the study that
/// it extends. A rule for one of them is no misspelling, even if this plan has no use for it.
void add_written_values(const StudyFile& study, const GridKind& kind,
                        std::vector<GridAxis>& known) {
  for (const Value& settings : {study.settings, study.paper_settings}) {
    const Layer layer = split(settings, kind);
    for (const auto& [name, values] : layer.axes.as<Value::Table>()) {
      if (name == "seeds") continue;
      auto axis = std::ranges::find(known, name, &GridAxis::name);
      if (axis == known.end()) axis = known.insert(axis, {.name = name, .values = {}});
      for (const Value& value : as_list(values)) {
        if (std::ranges::count(axis->values, value) == 0) axis->values.push_back(value);
      }
    }
  }
  if (study.base) add_written_values(*study.base, kind, known);
}

/// Two axes can set one key only through tables, as `model` and `model.width` do.
void require_disjoint(const std::vector<GridAxis>& axes) {
  std::map<std::string, std::string> setters;
  for (const GridAxis& axis : axes) {
    for (const Value& value : axis.values) {
      for (const auto& [key, entry] : leaves_of(Value::Table{{axis.name, value}})) {
        const std::string& first = setters.try_emplace(key, axis.name).first->second;
        if (first == axis.name) continue;
        throw error_at(entry, key, std::format("is set by both `{}` and `{}`", first, axis.name),
                       "keep it in one axis of [grid]");
      }
    }
  }
}

/// Whether the study asks for that comparison of arms with their baseline, and has any arms.
bool is_compared(const Grid& grid, const Settings& given, const char* key, const Names& narrowed) {
  if (!given.flag(key, false)) return false;
  if (!grid.report.at("baseline").as<Value::Table>().empty()) return true;
  if (!narrowed.empty()) return false;
  throw given.error(
      key, "the study has no baseline to compare with",
      R"(add "train.method" = ["native", "oracle"] to [grid], or give report.baseline)");
}

/// The axes, seeds, settings and rules. `narrowed` gets the axes that flags have set.
Grid read_cells(const StudyFile& study, const GridKind& kind, Names& narrowed) {
  const Layer file = split(study.settings, kind);
  const Layer flags = split(study.overrides, kind);

  Value axes = Value::Table{{kind.subject, Value()}, {"seeds", 0}};
  axes.merge(file.axes);
  axes.merge(flags.axes);
  if (axes.at(kind.subject).is_null()) {
    throw Settings(study.settings)
        .error(kind.subject, "is missing",
               R"(write problem = "mine.toml" at the top, or a list of problems in [grid])");
  }
  narrowed = Settings(flags.axes).keys();
  for (const auto& [key, value] : leaves_of(flags.rest)) {
    if (!Settings(axes).has(key)) continue;
    axes[key] = Value::Array(1, value);
    narrowed.push_back(key);
  }

  Grid grid{.seeds = Settings(axes).integers("seeds", {}, non_negative),
            .common = file.rest,
            .flags = flags.rest};
  double runs = 1;
  for (const auto& [name, values] : axes.as<Value::Table>()) {
    GridAxis axis = overridden(read_axis(name, values), flags.rest);
    runs *= static_cast<double>(axis.values.size());
    if (name != "seeds") grid.axes.push_back(std::move(axis));
  }
  require_disjoint(grid.axes);
  if (runs > max_runs) {
    throw Settings(study.settings)
        .error("grid", std::format("with the seeds it makes {:.3g} runs", runs),
               "keep a study to a million runs");
  }
  std::vector<GridAxis> known = grid.axes;
  add_written_values(study, kind, known);
  grid.rules = read_cell_rules(merged(file.when, flags.when), known);
  for (GridAxis& axis : grid.axes) {
    axis.is_named = axis.name != kind.subject && is_named_axis(axis, grid.rules);
    // A flag that chose a value of a named axis is no setting to pass on.
    const Value* flag = grid.flags.find(axis.name);
    if (axis.is_named && flag && !flag->is<Value::Table>()) grid.flags.erase(axis.name);
  }
  return grid;
}

}  // namespace

std::vector<Value::Table> Grid::cells() const {
  std::vector<Value::Table> product(1);
  for (const GridAxis& axis : axes) {
    std::vector<Value::Table> longer;
    for (const Value::Table& cell : product) {
      for (const Value& value : axis.values) {
        longer.emplace_back(cell).emplace_back(axis.name, value);
      }
    }
    product = std::move(longer);
  }
  return product;
}

Value::Table Grid::baseline_of(Value::Table cell) const {
  for (const auto& [axis, value] : report.at("baseline").as<Value::Table>()) {
    std::ranges::find(cell, axis, &Value::Table::value_type::first)->second = value;
  }
  return cell;
}

Value Grid::settings_of(const Value::Table& cell, Value base) const {
  base.merge(common);
  for (const CellRule& rule : rules) {
    if (rule.applies_to(cell)) base.merge(rule.settings);
  }
  for (std::size_t i = 1; i < cell.size(); ++i) {
    if (axes[i].is_named) continue;
    Value setting;
    setting.set(cell[i].first, cell[i].second);
    base.merge(setting);
  }
  base.merge(flags);
  return base;
}

Grid read_ranking_grid(const StudyFile& study) {
  Names narrowed;
  return read_cells(study, ranking_grid, narrowed);
}

Grid read_grid(const StudyFile& study) {
  Names narrowed;
  Grid grid = read_cells(study, training_grid, narrowed);
  const Layer file = split(study.settings, training_grid);
  const Layer flags = split(study.overrides, training_grid);
  grid.report = read_grid_report(grid, merged(file.report, flags.report), narrowed);
  const Settings comparisons(merged(file.comparisons, flags.comparisons));
  grid.equal_time = is_compared(grid, comparisons, "equal_time", narrowed);
  grid.pointwise = is_compared(grid, comparisons, "pointwise", narrowed);
  return grid;
}

}  // namespace residua
