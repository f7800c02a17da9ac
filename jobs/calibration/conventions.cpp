#include "jobs/calibration/conventions.hpp"

#include <algorithm>

#include "solvers/tangent/family.hpp"

namespace residua::fitting {

Value with_required_attributes(Value attributes, int64_t frame_axes) {
  Value all = Value::Table{};
  for (const NumberAttribute& each : number_attributes) all[each.name] = each.usual;
  for (const ConventionAttribute& each : convention_attributes) all[each.name] = each.options[0];
  all.merge(attributes);

  const PhysicsKind kind = physics_kind(Settings(all));
  std::vector<std::string> needed = kind.required;
  for (const ArrayAxis& axis : kind.axes) {
    const bool has_every_axis = frame_axes + 1 == std::ssize(kind.axes);
    if (has_every_axis && !axis.only_with.empty()) needed.emplace_back(axis.only_with);
  }
  for (const std::string& name : needed) attributes[name] = all.at(name);
  return attributes;
}

}  // namespace residua::fitting
