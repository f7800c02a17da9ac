#include "jobs/import/problem_text.hpp"

#include <format>

#include "io/attachments.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {
namespace {

std::string as_toml(const Value& value);

/// JSON's texts are TOML's too, as keys and as values.
std::vector<std::string> assignments(const Value& table) {
  std::vector<std::string> lines;
  lines.reserve(table.as<Value::Table>().size());
  for (const auto& [key, item] : table.as<Value::Table>()) {
    lines.push_back(std::format("{} = {}", to_json(key), as_toml(item)));
  }
  return lines;
}

std::string as_toml(const Value& value) {
  if (value.is<Value::Table>()) return "{ " + join(assignments(value)) + " }";
  if (!value.is<Value::Array>()) return to_json(value);
  std::vector<std::string> items;
  items.reserve(value.as<Value::Array>().size());
  for (const Value& item : value.as<Value::Array>()) items.push_back(as_toml(item));
  return "[" + join(items) + "]";
}

bool reads_as(const std::string& text, const Value& posed) {
  try {
    return parse_posed_part(text, "") == posed;
  } catch (const InputError&) {
    return false;  // It is not valid TOML as it stands.
  }
}

/// With the digests of its tables and its mesh, by which a library holds them itself.
Value with_attached_contents(Value posed) {
  const Settings root(posed);
  read_problem(root);
  const Value resolved = root.resolved();
  for (const char* key : {"domain", "tables"}) {
    const Value* part = resolved.find(key);
    if (part && !attachments_of(*part).empty()) posed[key] = *part;
  }
  return posed;
}

Value with_problem_text(const Value& settings, const std::string& text, const Path& file,
                        Value overrides) {
  if (overrides.find("problem")) {
    throw Settings(overrides).error("problem", "is already given, as " + file.string(),
                                    "leave this setting out");
  }
  const Value changes = posed_part(overrides);
  for (const auto& [key, change] : changes.as<Value::Table>()) overrides.erase(key);
  Value posed = posed_part(settings);
  posed.merge(changes);
  const DeclaredProblem checked(posed);  // While errors can still name the file's own lines.
  posed = with_attached_contents(std::move(posed));

  overrides["problem"] = reads_as(text, posed) ? text : join(assignments(posed), "\n") + "\n";
  overrides["problem"].written_at({.file = file});
  return overrides;
}

}  // namespace

Value with_problem(const Path& file, const std::string& scale, Value overrides) {
  const Value settings = read_settings_file(file, scale);
  return with_problem_text(settings, read_text(file), file, std::move(overrides));
}

Value with_problem(const Value& settings, Value overrides) {
  return with_problem_text(settings, "", {}, std::move(overrides));
}

std::optional<double> duration_of(const std::string& text) {
  const Value posed = parse_posed_part(text, "");
  const Value* bounds = posed.find("domain.t");
  if (!bounds || !bounds->is<Value::Array>()) return std::nullopt;
  const auto& ends = bounds->as<Value::Array>();
  if (ends.size() != 2 || !ends[0].is_number() || !ends[1].is_number()) return std::nullopt;
  return ends[1].number() - ends[0].number();
}

std::string with_duration(const std::string& text, double duration) {
  if (!duration_of(text)) {
    throw InputError({.place = "`duration`",
                      .cause = "cannot be set, since the problem has no t between two numbers",
                      .remedy = "remove it from the calibration"});
  }
  Value posed = parse_posed_part(text, "");
  const double start = posed.at("domain.t").as<Value::Array>()[0].number();
  posed.set("domain.t", Value::Array{start, start + duration});
  return join(assignments(posed), "\n") + "\n";
}

}  // namespace residua
