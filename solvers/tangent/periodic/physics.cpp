#include "solvers/tangent/periodic/physics.hpp"

#include <algorithm>

#include "equation/free_constants.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/periodic/routing.hpp"
#include "solvers/tangent/periodic/single_case.hpp"
#include "solvers/tangent/periodic/solver.hpp"

namespace residua {
namespace {

constexpr std::size_t most_kept_models = 64;

bool has_same_ends(const Axis& a, const Axis& b) { return a.min == b.min && a.max == b.max; }

}  // namespace

PeriodicPhysics::PeriodicPhysics(Statement statement, Problem written, PeriodicLayout layout)
    : statement_(std::move(statement)),
      written_(std::move(written)),
      layout_(std::move(layout)),
      is_periodic_(written_.has_time() &&
                   std::ranges::all_of(space_axes(written_), &Axis::periodic)),
      has_free_constants_(is_periodic_ && !fields_with_free_constants(written_).empty()) {}

PeriodicPhysics::PeriodicPhysics(const DeclaredProblem& declared, PeriodicLayout layout)
    : PeriodicPhysics(
          [declared](const CaseInputs& inputs) {
            return declared.with_parameters(inputs).for_case(inputs);
          },
          declared.as_written(), std::move(layout)) {}

std::vector<std::string> PeriodicPhysics::moving_numbers(const CaseInputs& inputs) const {
  const std::vector<Axis> axes = statement_(inputs).problem.axes;
  std::vector<std::string> moving;
  for (const auto& [name, value] : inputs) {
    if (value.dim() > 0) continue;
    CaseInputs changed = inputs;
    changed[name] = value * 1.001 + 1e-3 * (value == 0);
    try {
      if (std::ranges::equal(statement_(changed).problem.axes, axes, has_same_ends)) continue;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): then it serves no other value.
    }
    moving.push_back(name);
  }
  return moving;
}

PeriodicPhysics::Covered PeriodicPhysics::cover(const CaseInputs& inputs) const {
  if (!is_periodic_) return {.gap = "it is steady, or an axis is not periodic"};
  std::string names;
  for (const auto& [name, values] : inputs) names += name + (values.dim() > 0 ? "[] " : " ");
  const std::scoped_lock lock(mutex_);
  if (!known_.contains(names)) known_.emplace(names, Variants{.moving = moving_numbers(inputs)});
  auto& [moving, by_values] = known_.at(names);
  std::vector<double> values;
  values.reserve(moving.size());
  for (const std::string& name : moving) values.push_back(inputs.at(name).item<double>());
  if (const auto found = by_values.find(values); found != by_values.end()) return found->second;

  if (by_values.size() == most_kept_models) by_values.clear();
  try {
    return by_values[values] = {
               std::make_shared<PeriodicModel>(statement_(inputs), written_, inputs, layout_)};
  } catch (const NotCovered& gap) {
    return by_values[values] = {.gap = gap.what()};
  }
}

std::shared_ptr<const PeriodicModel> PeriodicPhysics::model(const CaseInputs& inputs) const {
  const auto [found, gap] = cover(inputs);
  if (found) return found;
  throw cannot_rank(
      gap,
      "give each field that has a time derivative an equation that is explicit in it, and an "
      "initial value; give each other field a constraint that is linear in it, with constant "
      "coefficients, as `psi_xx + psi_yy + w` and `u_x + v_y` are");
}

std::unique_ptr<ProxySolver> PeriodicPhysics::proxy_solver(const std::vector<CaseInputs>& cases,
                                                           const ProxyOptions& options,
                                                           PerCaseSolver per_case) const {
  if (has_free_constants_) per_case = {};
  if (per_case && !cover(cases.front()).model) return per_case(cases);

  std::vector<std::shared_ptr<const PeriodicModel>> models;
  std::vector<SolverShare> shares;
  for (int64_t c = 0; c < std::ssize(cases); ++c) {
    const std::shared_ptr<const PeriodicModel> own = model(cases[c]);
    const auto share = std::ranges::find(models, own) - models.begin();
    if (share == std::ssize(models)) {
      models.push_back(own);
      shares.emplace_back();
    }
    shares[share].cases.push_back(c);
  }
  for (std::size_t s = 0; s < shares.size(); ++s) {
    std::vector<CaseInputs> own;
    for (const int64_t c : shares[s].cases) own.push_back(cases[c]);
    shares[s].solver = batched_solver(models[s], std::move(own), options.device,
                                      per_case ? Fallback::at_hand : Fallback::none);
  }
  if (!per_case) return route(std::move(shares), {});
  return route(std::move(shares), [=](int64_t index) { return per_case({cases[index]}); });
}

std::unique_ptr<Physics> PeriodicPhysics::pose(const CaseInputs& inputs) const {
  const std::shared_ptr<const PeriodicModel> own = model(inputs);
  return std::make_unique<Shooting>(own->time(), stepped_case(own, inputs, 1));
}

Tensor PeriodicPhysics::solve(const CaseInputs& inputs, int64_t refinement) const {
  const std::shared_ptr<const PeriodicModel> own = model(inputs);
  const Shooting fine(own->time(), stepped_case(own, inputs, refinement));
  return transfer(fine.solution(), own->task().refined(refinement), own->task(), 1);
}

}  // namespace residua
