#include "solvers/discretization/fourier/odd_extension.hpp"

#include <algorithm>
#include <format>

#include "core/random.hpp"
#include "equation/printer.hpp"
#include "solvers/discretization/probing.hpp"

namespace residua {
namespace {

/// Whether a family says that one field is zero, and no more.
bool sets_to_zero(const Problem& problem, const Family& family, const Side& side) {
  const std::vector<Derivative> named = family.residual.derivatives();
  if (side.axis == 0 || named.size() != 1 || total_order(named[0].orders) > 0) return false;
  const Expression slope = family.residual.partial(named[0]);
  if (!slope.is_constant() || constant_value(slope, problem.parameters) == 0) return false;
  const Program offset({family.residual}, problem.parameters, named);
  const Tensor inside = points_inside(problem);
  return negligible(offset(moved_to(problem, side, inside), {})[0], offset(inside, {})[0]);
}

bool is_held(const Problem& problem, int field, const Side& side) {
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    return family.role == Role::boundary && std::ranges::count(family.sides, side) > 0 &&
           family.residual.derivatives().front().field == field;
  });
}

bool starts_at_zero(const Problem& problem, const Component& component, const Side& side) {
  const Tensor inside = moved_to(problem, Side{}, points_inside(problem));
  return negligible(component.start(moved_to(problem, side, inside), {})[0],
                    component.start(inside, {})[0]);
}

/// Under u(x) -> -u(2 wall - x), a derivative of order n along x is multiplied by -(-1)^n, and
/// each rate must be multiplied by -1.
bool keeps_oddness(const Problem& problem, const Component& component, const Side& side) {
  const auto is_even = [&](const Derivative& d) { return d.orders[side.axis] % 2 == 0; };
  for (const LinearTerm& term : component.linear) {
    if (term.coefficient != 0 && !is_even(term.derivative)) return false;
  }
  const Tensor points = points_inside(problem);
  const Tensor mirrored = points.clone();
  mirrored.select(1, side.axis).neg_().add_(2 * position_of(problem, side));
  RandomStream random = RandomStream(0).child("values");
  for (const double size : {1e-3, 1.0, 30.0}) {
    std::vector<Tensor> values;
    std::vector<Tensor> reflected;
    for (const Derivative& derivative : component.rest.derivatives()) {
      values.push_back(size * random.normal({probe_count}));
      reflected.push_back(is_even(derivative) ? -values.back() : values.back());
    }
    // Where the rate is undefined on both sides, as for sqrt(1 - u^2), there is nothing to compare.
    const Tensor rate = component.rest(points, values)[0].nan_to_num(0, 0, 0);
    const Tensor image = component.rest(mirrored, reflected)[0].nan_to_num(0, 0, 0);
    if (!negligible(rate + image, rate)) return false;
  }
  return true;
}

void require_odd_at(const Problem& problem, const Evolution& evolution, const Side& side) {
  const std::string wall = written(side, problem);
  for (const Family& family : problem.families) {
    for (const Derivative& derivative : family.residual.derivatives()) {
      if (family.role == Role::equation && derivative.orders[side.axis] > 2) {
        throw NotCovered(std::format("`{}` is above second order at {}", family.name, wall));
      }
    }
  }
  for (const Component& component : evolution.components) {
    const std::string& field = problem.fields[component.unknown.field];
    if (!is_held(problem, component.unknown.field, side)) {
      throw NotCovered(std::format("{} has no condition at {}", field, wall));
    }
    if (!starts_at_zero(problem, component, side)) {
      throw NotCovered(std::format("the initial state of {} is not zero at {}", field, wall));
    }
    if (!keeps_oddness(problem, component, side)) {
      throw NotCovered(
          std::format("the equation of {} does not keep it odd about {}", field, wall));
    }
  }
}

}  // namespace

void require_periodic_extension(const Problem& problem, const Evolution& evolution) {
  for (const Family& family : problem.families) {
    if (family.role != Role::boundary) continue;
    for (const Side& side : family.sides) {
      if (!sets_to_zero(problem, family, side)) {
        throw NotCovered(std::format("`{}` does not set a field to zero on a wall", family.name));
      }
    }
  }
  for (int axis = 1; axis < std::ssize(problem.axes); ++axis) {
    if (problem.axes[axis].periodic) continue;
    for (const bool at_max : {false, true}) require_odd_at(problem, evolution, {axis, at_max});
  }
}

}  // namespace residua
