#include "solvers/tangent/family.hpp"

#include "solvers/tangent/equation/equation_family.hpp"
#include "solvers/tangent/ladder.hpp"
#include "solvers/tangent/presets/presets.hpp"

namespace residua {
namespace {

// Most equations need only a problem file. For a scheme of its own, write a family in presets/,
// declare its maker in presets.hpp, and add a row here; burgers.cpp is the model. One in time
// derives from MarchingFamily, and gives `frame_map` a StepScheme, which is an integrator with its
// stability limit. Automatic substeps, shooting and final frames then come with it. Test the
// tangent with `taylor_order` and `proxy_order`. Cases run on several threads, so hold a PetscLock
// around PETSc's calls.
const std::vector<PhysicsKind> kinds = {
    {.name = "burgers",
     .axes = {{"time"}, {"x", 4}},
     .required = {"length", "duration"},
     .make = make_burgers},
    {.name = "reaction_diffusion",
     .axes = {{"x", 3}, {"y", 3}},
     .required = {},
     .make = make_reaction_diffusion},
    {.name = "darcy", .axes = {{"x", 3}, {"y", 3}}, .required = {}, .make = make_darcy},
    {.name = "sine_gordon",
     .axes = {{"time"}, {"x", 4}, {"field"}},
     .required = {"length", "duration"},
     .make = make_sine_gordon},
    {.name = "navier_stokes",
     .axes = {{"time"}, {"x", 4}, {"y", 4}},
     .required = {"length_x", "length_y", "duration"},
     .make = make_navier_stokes},
    {.name = "two_field",
     .axes = {{"time"}, {"x", 2}, {"y", 2}, {"field"}},
     .required = {"length_x", "length_y", "duration"},
     .make = make_two_field},
    {.name = "compressible",
     .axes = {{"time"}, {"x", 2}, {"y", 2, "length_y"}, {"field"}},
     .required = {"length_x", "duration", "boundary"},
     .make = make_compressible},
    {.name = "equation",
     .axes = {},
     .required = {"problem"},
     .make = make_equation,
     .axes_from = equation_axes},
};

}  // namespace

std::unique_ptr<ProxySolver> PhysicsFamily::proxy_solver(const std::vector<CaseInputs>& cases,
                                                         const ProxyOptions& options) const {
  std::vector<std::shared_ptr<Physics>> posed;
  std::vector<Ladder> ladders;
  for (const CaseInputs& inputs : cases) {
    const std::shared_ptr<Physics> physics = posed.emplace_back(pose(inputs));
    const auto state = [this, inputs](Resolution at) { return solve(inputs, 1 << at.level); };
    ladders.push_back(
        {.weights = physics->weights(),
         .finest = 2,
         .space_order = 2,
         .iterates = false,
         .solve = [=](Resolution at, const Tensor&, double) { return physics->task(state(at)); },
         .state = state});
  }
  const auto tasks = [posed](const Tensor& predictions) {
    std::vector<Tensor> each;
    for (int64_t c = 0; c < predictions.size(0); ++c) {
      for (const Tensor& prediction : predictions[c].to(at::kDouble).unbind()) {
        each.push_back(posed[c]->task(posed[c]->lift(prediction)));
      }
    }
    return at::stack(each).unflatten(0, {predictions.size(0), -1});
  };
  return climb(std::move(ladders), tasks, options);
}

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
        std::format("a library of {} needs the attributes {}", kind.name, join(kind.required)));
  }
  if (kind.axes_from) kind.axes = kind.axes_from(attributes);
  std::erase_if(kind.axes, [&](const ArrayAxis& axis) {
    return !axis.only_with.empty() && !attributes.has(axis.only_with);
  });
  return kind;
}

}  // namespace residua
