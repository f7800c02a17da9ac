#include "solvers/tangent/points/point_case.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/random.hpp"
#include "equation/free_constants.hpp"
#include "solvers/petsc/lock.hpp"
#include "solvers/reference/refinement.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"

namespace residua {
namespace {

constexpr int most_meshes = 12;

}  // namespace

PointCase::PointCase(const DeclaredProblem& declared, const PointsLayout& layout, CaseInputs inputs)
    : declared_(declared),
      layout_(layout),
      inputs_(std::move(inputs)),
      open_(declared.with_coefficient_fields(inputs_)) {
  std::vector<Tensor> coordinates;
  for (const Axis& axis : space_axes(open_)) coordinates.push_back(inputs_.at(axis.name));
  cloud_.emplace(open_, at::stack(coordinates, 1));
  form_ = form_from({});
  const std::vector<std::string> free = fields_with_free_constants(problem());
  std::vector<double> flags;
  flags.reserve(layout.stored.size());
  for (const Derivative& each : layout.stored) {
    flags.push_back(static_cast<double>(std::ranges::count(free, problem().fields[each.field])));
  }
  is_free_ = at::tensor(flags);
}

std::shared_ptr<const elements::WeakForm> PointCase::form_from(const Tensor& chosen) const {
  const std::vector<std::string>& own = declared_.as_written().fields;
  std::map<int, Expression> functions;
  for (auto f = static_cast<int>(own.size()); f < std::ssize(open_.fields); ++f) {
    functions[f] = cloud_->interpolant(open_.fields[f], inputs_.at(open_.fields[f]), chosen);
  }
  Problem posed = without_coefficient_fields(
      open_, std::ssize(functions),
      [&](const Derivative& d) { return functions.at(d.field).along(d.orders); });
  if (posed.has_time()) state_initial_values(posed, chosen);
  try {
    return std::make_shared<const elements::WeakForm>(std::move(posed));
  } catch (const NotCovered& gap) {
    throw cannot_rank(std::string("finite elements do not apply, since ") + gap.what(),
                      "at points, state equations of second order in two or three axes of space");
  }
}

void PointCase::state_initial_values(Problem& problem, const Tensor& chosen) const {
  for (const Derivative& component : declared_.components()) {
    if (!declared_.evolves(component.field)) continue;
    const std::string name = initial_name(problem, component);
    const auto stored = std::ranges::find(layout_.stored, component) - layout_.stored.begin();
    Tensor values = inputs_.contains(name) ? inputs_.at(name) : Tensor();
    if (stored < std::ssize(layout_.stored) && inputs_.contains("initial")) {
      values = inputs_.at("initial").reshape({cloud_->size(), -1}).select(1, stored);
    }
    if (values.defined()) {
      set_initial_value(problem, component, cloud_->interpolant(name, values, chosen));
    } else if (std::ranges::count(problem.families, name, &Family::name) == 0) {
      throw lacks_initial_value(problem, component);
    }
  }
}

bool PointCase::has_varying_inputs() const {
  return std::ranges::any_of(inputs_, [&](const auto& input) {
    const auto& [name, values] = input;
    return std::ranges::count(open_.axes, name, &Axis::name) == 0 && values.dim() > 0 &&
           (values != values[0]).any().template item<bool>();
  });
}

std::vector<double> PointCase::times() const {
  if (!layout_.time) return {0};
  const Axis& time = open_.axes.front();
  return read_back(at::linspace(time.min, time.max, layout_.time->intervals() + 1, at::kDouble));
}

Tensor PointCase::frame_weights() const {
  if (!layout_.has_field_axis) return cloud_->weights();
  return cloud_->weights().unsqueeze(1).repeat({1, std::ssize(layout_.stored)});
}

Tensor PointCase::weights() const {
  if (!layout_.time || !layout_.time->judges_all_frames) return frame_weights();
  const int64_t frames = layout_.time->frames;
  return at::stack(std::vector(frames, frame_weights())) / frames;
}

double PointCase::norm(const Tensor& task) const {
  return (task.square() * weights()).sum().sqrt().item<double>();
}

Tensor PointCase::centred(const Tensor& frames) const {
  if (!is_free_.any().item<bool>()) return frames;
  const Tensor shares = frame_weights() / cloud_->weights().sum();
  return frames - is_free_ * (frames * shares).sum(-shares.dim(), /*keepdim=*/true);
}

Tensor PointCase::task(const Tensor& states) const {
  const bool takes_last = layout_.time && !layout_.time->judges_all_frames;
  return centred(takes_last ? states.select(layout_.has_field_axis ? -3 : -2, -1) : states);
}

elements::AdaptiveElements PointCase::solver_for(
    std::shared_ptr<const elements::WeakForm> form) const {
  const int d = form->dimension();
  int64_t cells = elements::usual_cells(d);
  // Two degrees could agree on a mesh whose quadrature steps over the inputs.
  if (has_varying_inputs())
    cells = std::max<int64_t>(cells, std::llround(std::pow(cloud_->size(), 1.0 / d) / 4));
  return {std::move(form), {.cells = cells, .degree = 3}, times(), PETSC_COMM_SELF};
}

PointCase::Solved PointCase::advance(elements::AdaptiveElements& solver, double share) const {
  StepControl control{.tolerance = std::clamp(share / 10, 1e-9, 1e-3),
                      .label = {"the direct solve"}};
  if (layout_.time) control = GridOutputs(problem()).fitted(control);
  std::optional<elements::AdaptiveElements::Level> level;
  for (const PetscLock lock; !level;) {
    try {
      level = solver.solve_next(control, ignore_progress);
    } catch (const SolveFailure&) {
      if (solver.is_exhausted()) throw;
    }
  }
  const elements::LocatedPoints located(level->solution.nodes, cloud_->points());
  const auto state_of = [&](const elements::ElementSolution& solution) {
    std::vector<Tensor> fields;
    fields.reserve(layout_.stored.size());
    for (const Derivative& d : layout_.stored) fields.push_back(solution.at(located, problem(), d));
    const Tensor frames = layout_.has_field_axis ? at::stack(fields, -1) : fields.front();
    return centred(layout_.time ? frames : frames[0]);
  };
  const Tensor state = state_of(level->solution);
  const Tensor error = task(state - state_of(level->coarser));
  if (level->imbalance > std::clamp(30 * norm(error) / norm(task(state)), 0.01, 0.1)) {
    throw undetermined(
        std::format("sources and given fluxes fail to cancel by {:.2g} of their size",
                    level->imbalance),
        control.label);
  }
  return {state, error, solver.unknowns()};
}

PointCase::Solved PointCase::solve_next(double share) {
  if (solver_) return advance(*solver_, share);
  solver_.emplace(solver_for(form_));
  first_share_ = share;
  return first_ = advance(*solver_, share);
}

PointCase::Solved PointCase::solve_to(double share) {
  Solved best = solve_next(share);
  try {
    for (int k = 1; k < most_meshes && norm(best.error) > share * norm(task(best.state)); ++k) {
      best = solve_next(share);
    }
  } catch (const SolveFailure&) {
    return best;
  }
  return best;
}

Tensor PointCase::input_error() const {
  if (!has_varying_inputs()) return {};
  const Tensor half = RandomStream(0).uniform({cloud_->size()}).argsort();
  elements::AdaptiveElements rough = solver_for(form_from(half.slice(0, cloud_->size() / 2)));
  return task(advance(rough, first_share_).state - first_.state);
}

}  // namespace residua
