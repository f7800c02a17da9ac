#include "solvers/tangent/family.hpp"

#include "solvers/tangent/burgers.hpp"
#include "solvers/tangent/steady/reaction_diffusion.hpp"

namespace residua {
namespace {

const std::vector<PhysicsKind> kinds = {
    {.name = "burgers",
     .axes = {{"time", 2}, {"x", 4}},
     .required = {"length", "duration", "substeps"},
     .make = make_burgers},
    {.name = "reaction_diffusion",
     .axes = {{"x", 3}, {"y", 3}},
     .required = {},
     .make = make_reaction_diffusion},
    {.name = "darcy", .axes = {{"x", 3}, {"y", 3}}, .required = {}, .make = make_darcy},
};

}  // namespace

PhysicsKind physics_kind(const Settings& attributes) {
  if (!attributes.has("physics")) {
    throw attributes.error("physics", "this root attribute is missing",
                           "set it to one of: " + join(names_of(kinds)));
  }
  PhysicsKind kind = choose_row(attributes, "physics", "", kinds);
  for (const std::string& name : kind.required) {
    if (attributes.has(name)) continue;
    throw attributes.error(
        name, "this root attribute is missing, or is not a single value",
        std::format("a {} library needs the attributes {}", kind.name, join(kind.required)));
  }
  std::erase_if(kind.axes, [&](const ArrayAxis& axis) {
    return !axis.only_with.empty() && !attributes.has(axis.only_with);
  });
  return kind;
}

}  // namespace residua
