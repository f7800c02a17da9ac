#include "jobs/import/named_physics.hpp"

#include "core/unknown_names.hpp"
#include "io/file_names.hpp"
#include "jobs/shipped.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {
namespace {

bool is_problem(const std::string& operand) {
  try {
    find_problem(operand);
    return true;
  } catch (const InputError&) {
    return has_extension(operand, {".toml"});
  }
}

}  // namespace

std::optional<std::string> named_physics(const std::string& operand) {
  const Settings attributes(Value::Table{{"physics", operand}});
  try {
    physics_kind(attributes);
  } catch (const UnknownChoice& error) {
    if (is_problem(operand)) return std::nullopt;
    Fault fault = error.fault();
    fault.place = "PHYSICS";
    throw InputError(fault);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // The name is known, and its other attributes are given later.
  }
  return describe(attributes.resolved().at("physics"));
}

}  // namespace residua
