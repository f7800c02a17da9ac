#include "jobs/study/cell_rules.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>

#include "core/settings.hpp"
#include "core/unknown_names.hpp"

namespace residua {
namespace {

/// The value of an axis that a key spells: "1e-3" is 0.001.
const Value& value_spelled(const std::string& key, const GridAxis& axis, const Settings& table) {
  char* end = nullptr;
  const double number = std::strtod(key.c_str(), &end);
  const bool is_number = !key.empty() && *end == '\0';
  std::vector<std::string> spellings;
  for (const Value& value : axis.values) {
    spellings.push_back(describe(value));
    if (spellings.back() == key || (is_number && is_same_value(value, number))) return value;
  }
  throw table.error(key, std::format("`{}` is not a value of `{}`", key, axis.name),
                    suggest(key, spellings));
}

/// Appends the rules of `when`, whose keys continue the axis name `stem`: TOML makes nested tables
/// of a name with dots unless it is quoted. `view` is `when`, for errors.
void add_rules(const Value& when, const Settings& view, const std::string& stem,
               const Value::Table& outer, const std::vector<GridAxis>& known,
               std::vector<CellRule>& rules) {
  for (const auto& [key, by_value] : when.as<Value::Table>()) {
    const std::string name = stem + key;
    const auto axis = std::ranges::find(known, name, &GridAxis::name);
    if (axis == known.end()) {
      const auto continues = [&](const GridAxis& a) { return a.name.starts_with(name + "."); };
      if (std::ranges::none_of(known, continues)) {
        throw UnknownKey(view.error(key, "`" + name + "` is not an axis of [grid]",
                                    suggest(name, names_of(known))));
      }
      add_rules(by_value, view.table(key), name + ".", outer, known, rules);
      continue;
    }
    const Settings values = view.table(key);
    for (const auto& [spelling, settings] : by_value.as<Value::Table>()) {
      CellRule rule{.conditions = outer, .settings = settings};
      rule.conditions.emplace_back(name, value_spelled(spelling, *axis, values));
      const Settings inner = values.table(spelling).table("when");
      rule.settings.erase("when");
      rules.push_back(rule);
      if (const Value* within = settings.find("when")) {
        add_rules(*within, inner, "", rule.conditions, known, rules);
      }
    }
  }
}

}  // namespace

bool CellRule::applies_to(const Value::Table& cell) const {
  return std::ranges::all_of(conditions, [&](const auto& condition) {
    return std::ranges::any_of(cell, [&](const auto& entry) {
      return entry.first == condition.first && is_same_value(entry.second, condition.second);
    });
  });
}

bool is_same_value(const Value& a, const Value& b) {
  return a.is_number() && b.is_number() ? a.number() == b.number() : describe(a) == describe(b);
}

std::vector<CellRule> read_cell_rules(const Value& when, const std::vector<GridAxis>& known) {
  std::vector<CellRule> rules;
  add_rules(when, Settings(Value::Table{{"when", when}}).table("when"), "", {}, known, rules);
  return rules;
}

bool is_named_axis(const GridAxis& axis, const std::vector<CellRule>& rules) {
  Value::Array defined;
  for (const CellRule& rule : rules) {
    const auto& [name, value] = rule.conditions.back();
    if (name == axis.name) defined.push_back(value);
  }
  const bool is_word = axis.name != "problem" && axis.name.find('.') == std::string::npos;
  if (!is_word || defined.empty() || !std::ranges::all_of(axis.values, &Value::is<std::string>)) {
    return false;
  }
  for (const Value& value : axis.values) {
    if (std::ranges::find(defined, value) != defined.end()) continue;
    throw InputError(
        {.file = value.origin().file,
         .place = describe_place(value.origin(), axis.name),
         .cause = std::format("nothing says what `{}` means", describe(value)),
         .remedy = std::format("give its settings in [when.{}.\"{}\"], or use one of {}", axis.name,
                               describe(value), describe(defined))});
  }
  return true;
}

}  // namespace residua
