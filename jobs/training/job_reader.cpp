#include "jobs/training/job_reader.hpp"

#include <algorithm>
#include <array>

#include "io/json.hpp"
#include "jobs/training/best_recipe.hpp"

namespace residua {
namespace {

constexpr std::array<std::string_view, 16> problem_tables{
    "fields",  "domain",    "parameters", "define", "equations", "initial", "boundary", "data",
    "weights", "transform", "exact",      "score",  "reference", "sizes",   "tables",   "shapes"};
/// The other settings on which a problem's sizes depend.
constexpr std::array<std::string_view, 1> sizing_keys{"model.scale_inputs"};

/// Equal for settings with the same problem, reference and sizes.
std::string problem_key(const Value& given) {
  std::string key = names_gauss_newton(given) ? gauss_newton_name : "";
  const auto add = [&](std::string_view name) {
    if (const Value* value = given.find(name)) key += to_json(*value) + value->origin().file;
    key += '\n';
  };
  std::ranges::for_each(problem_tables, add);
  std::ranges::for_each(sizing_keys, add);
  add("reference.file");  // For its origin, to which a path is relative.
  return key;
}

}  // namespace

TrainingJob JobReader::read(const Value& given) {
  constexpr std::size_t most_kept = 4096;
  const std::string key = problem_key(given);
  if (const auto first = firsts_.find(key); first != firsts_.end()) return {given, first->second};
  if (firsts_.size() == most_kept) return TrainingJob(given);
  return firsts_.try_emplace(key, given).first->second;
}

bool is_problem_table(std::string_view name) {
  return std::ranges::count(problem_tables, name) > 0;
}

Value with_recipe(const Value& settings, Value recipe) {
  for (const std::string_view name : problem_tables) recipe.erase(name);
  Value::Table tables = settings.as<Value::Table>();
  std::erase_if(tables, [](const auto& table) { return !is_problem_table(table.first); });
  Value combined = std::move(tables);
  combined.merge(recipe);
  return combined;
}

Value resolved_beside(const Settings& root, const Value& other) {
  Value recipe = root.resolved();
  // A curriculum reads the problem again, and so the grid in [reference], but not the solver's
  // keys.
  const Settings reference = root.table("reference");
  for (const std::string& key : reference.keys()) reference.raw(key);
  for (const std::string_view name : problem_tables) root.raw(name);
  root.refuse_unread();
  return with_recipe(other, std::move(recipe));
}

}  // namespace residua
