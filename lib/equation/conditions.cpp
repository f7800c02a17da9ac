#include "equation/conditions.hpp"

#include <algorithm>
#include <climits>
#include <format>
#include <numeric>

#include "equation/axes.hpp"
#include "equation/coverage.hpp"
#include "equation/domain.hpp"
#include "equation/interfaces.hpp"
#include "equation/parser.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// Below this share of its size in the domain, a quantity on a side is rounding.
constexpr double side_rounding = 1e-10;

Derivative along_axis(int field, int axis, int order) {
  Derivative derivative{.field = field};
  derivative.orders.at(axis) = order;
  return derivative;
}

bool names(const Family& family, const Derivative& derivative) {
  return std::ranges::binary_search(family.residual.derivatives(), derivative);
}

bool names_field(const Family& family, int field) {
  return std::ranges::count(family.residual.derivatives(), field, &Derivative::field) > 0;
}

bool holds_on(const Family& family, const Side& side) {
  return std::ranges::count(family.sides, side) > 0;
}

/// Outputs of a network that vary along no axis in particular.
Tensor any_output(const Derivative& /*derivative*/, const Tensor& points) {
  return at::linspace(0.1, 0.9, points.size(0), at::kDouble);
}

bool ignores_output(const Expression& transform, const Problem& problem, const Side& side) {
  return std::ranges::all_of(transform.derivatives(), [&](const Derivative& derivative) {
    const auto on = [&](const std::vector<Side>& sides) {
      return values_at(transform.partial(derivative), problem.parameters,
                       probe_points(problem, sides), any_output);
    };
    return on({side}).abs().max().item<double>() <= side_rounding * root_mean_square(on({}));
  });
}

/// Adds what one field's transform imposes on one side, by rising order.
void add_imposed(const Problem& problem, int field, const Side& side, std::vector<Family>& found) {
  const bool is_initial = problem.has_time() && side == Side{};
  // No one derivative runs across a named part.
  const int orders = std::min(equation_orders(problem, side.axis)[field], side.part ? 1 : INT_MAX);
  for (int order = 0; order < orders; ++order) {
    const Derivative derivative = along_axis(field, side.axis, order);
    const Expression value = differentiate(problem.transforms.at(field), derivative.orders);
    if (!ignores_output(value, problem, side)) return;
    std::map<Derivative, Expression> zeros;
    for (const Derivative& output : value.derivatives()) zeros[output] = 0;
    const Expression given = Expression::of(derivative);
    found.push_back({.name = std::format("{}_{}", is_initial ? "initial" : written(side, problem),
                                         written(given, problem)),
                     .role = is_initial ? Role::initial : Role::boundary,
                     .residual = given - value.substituted(zeros),
                     .sides = {side}});
  }
}

int conditions_on(const Problem& problem, const Side& side) {
  return static_cast<int>(std::ranges::count_if(
      problem.families, [&](const Family& family) { return holds_on(family, side); }));
}

int equation_count(const Problem& problem) {
  return static_cast<int>(std::ranges::count(problem.families, Role::equation, &Family::role));
}

int total(const std::vector<int>& orders) { return std::reduce(orders.begin(), orders.end()); }

int conditions_along(const Problem& problem, int axis) {
  return conditions_on(problem, {axis, false}) + conditions_on(problem, {axis, true});
}

void add_missing_initial(const Problem& problem, std::vector<std::string>& found) {
  const std::vector<int> orders = orders_to_fix(problem, 0);
  const bool bounds_time = std::ranges::any_of(problem.families, [](const Family& family) {
    return family.role == Role::boundary && std::ranges::count(family.sides, 0, &Side::axis) > 0;
  });
  if (bounds_time && conditions_along(problem, 0) >= total(orders)) return;
  for (int field = 0; field < std::ssize(orders); ++field) {
    for (int order = 0; order < orders[field]; ++order) {
      const std::string name = written(along_axis(field, 0, order), problem);
      if (std::ranges::count(problem.families, "initial_" + name, &Family::name) > 0) continue;
      found.push_back(
          std::format("there is no initial condition for {0}\n  fix: give {0} in [initial]", name));
    }
  }
}

void add_missing_boundary(const Problem& problem, int axis, std::vector<std::string>& found) {
  const std::vector<int> orders = orders_to_fix(problem, axis);
  const int given = conditions_along(problem, axis);
  // An ordinary differential equation takes its conditions at either end.
  const bool is_ordinary = domain_axes(problem).size() == 1;
  if (is_ordinary && given >= total(orders)) return;

  const std::size_t before = found.size();
  const std::string& name = problem.axes[axis].name;
  const std::string remedy =
      std::format("\n  fix: add a [[boundary]], or list {} in `domain.periodic`", name);
  const int each = std::transform_reduce(orders.begin(), orders.end(), 0, std::plus(),
                                         [](int order) { return order / 2; });
  for (const Side side : {Side{axis, false}, Side{axis, true}}) {
    const int here = conditions_on(problem, side);
    if (here >= each) continue;
    std::vector<std::string> unbound;
    for (int field = 0; field < std::ssize(orders); ++field) {
      const auto binds = [&](const Family& f) {
        return holds_on(f, side) && names_field(f, field);
      };
      if (orders[field] >= 2 && std::ranges::none_of(problem.families, binds)) {
        unbound.push_back(problem.fields[field]);
      }
    }
    found.push_back(unbound.empty()
                        ? std::format("{} has {} of the {} boundary conditions that it needs{}",
                                      written(side, problem), here, each, remedy)
                        : std::format("there is no boundary condition for {} on {}{}",
                                      join(unbound), written(side, problem), remedy));
  }
  // In a system in space, a field of first order may be a pressure, which takes none.
  const int needed = is_ordinary || orders.size() == 1 ? total(orders) : std::min(1, total(orders));
  if (found.size() == before && given < needed) {
    found.push_back(std::format(
        "{0}_min and {0}_max have {1} boundary conditions together, but need at least {2}{3}", name,
        given, needed, remedy));
  }
}

/// Whether an equation is u_t + a u_xx + ... with a > 0 along an axis, which no initial state
/// poses.
bool diffuses_backwards(const Problem& problem, const Family& equation, int field, int axis) {
  const Derivative u_t = along_axis(field, 0, 1);
  const Derivative u_xx = along_axis(field, axis, 2);
  const auto is_higher = [&](const Derivative& d) {
    return total_order(d.orders) > 2 || (d.orders[0] > 0 && d != u_t);
  };
  if (!names(equation, u_t) || !names(equation, u_xx) ||
      std::ranges::any_of(equation.residual.derivatives(), is_higher)) {
    return false;
  }
  const Expression signs = equation.residual.partial(u_t) * equation.residual.partial(u_xx);
  return signs.derivatives().empty() &&
         (values_at(signs, problem.parameters, probe_points(problem)) > 0).all().item<bool>();
}

void add_backward_diffusion(const Problem& problem, std::vector<std::string>& found) {
  if (conditions_on(problem, {0, true}) > 0) return;
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    for (int field = 0; field < std::ssize(problem.fields); ++field) {
      for (int axis = 1; axis < std::ssize(problem.axes); ++axis) {
        if (!diffuses_backwards(problem, family, field, axis)) continue;
        found.push_back(std::format(
            "in {}, {} diffuses backwards in time, so the least error explodes\n  fix: "
            "check the sign of {}",
            family.name, problem.fields[field], written(along_axis(field, axis, 2), problem)));
      }
    }
  }
}

void add_undetermined(const Problem& problem, std::vector<std::string>& found) {
  const bool has_data = problem.families.back().role == Role::data;
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    const auto uses = [&](const Family& family) { return names_field(family, field); };
    if (std::ranges::any_of(problem.families, uses)) continue;
    found.push_back(std::format("no residual names the field {}\n  fix: use it, or remove it",
                                problem.fields[field]));
  }
  if (!has_data && std::ssize(problem.fields) > equation_count(problem)) {
    found.emplace_back(
        "the fields outnumber the equations, and nothing is observed\n"
        "  fix: add an equation, or [[data]]");
  }
  for (const LearnedParameter& parameter : problem.learned) {
    const auto uses = [&](const Expression& e) {
      return std::ranges::any_of(with_flux_parts(e), [&](const Expression& part) {
        return learned_in(part, {parameter}) != nullptr;
      });
    };
    const auto transform_uses = [&](const auto& entry) { return uses(entry.second); };
    if (std::ranges::none_of(problem.families, uses, &Family::residual) &&
        std::ranges::none_of(problem.transforms, transform_uses)) {
      found.push_back(std::format(
          "no residual names the learned {}, which will stay at its guess\n  fix: use it, or "
          "remove it",
          parameter.name));
    } else if (!has_data) {
      found.push_back(
          std::format("{} is learned, but nothing is observed\n  fix: add [[data]], unless a spare "
                      "condition determines it",
                      parameter.name));
    }
  }
}

}  // namespace

std::vector<int> equation_orders(const Problem& problem, int axis) {
  std::vector<int> orders(problem.fields.size());
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    for (const Derivative& derivative : family.residual.derivatives()) {
      orders[derivative.field] = std::max(orders[derivative.field], derivative.orders.at(axis));
    }
  }
  return orders;
}

std::vector<int> orders_to_fix(const Problem& problem, int axis) {
  std::vector<int> orders = equation_orders(problem, axis);
  std::vector<int> fields(orders.size());
  std::iota(fields.begin(), fields.end(), 0);
  std::ranges::stable_sort(fields, std::greater(), [&](int field) { return orders[field]; });
  for (int k = equation_count(problem); k < std::ssize(fields); ++k) orders[fields[k]] = 0;
  return orders;
}

std::vector<Family> imposed_conditions(const Problem& problem) {
  std::vector<Family> found;
  for (const auto& [field, transform] : problem.transforms) {
    std::vector<Side> sides = sides_of(problem);
    if (problem.has_time() && !problem.axes.front().periodic) {
      sides.insert(sides.begin(), {{0, false}, {0, true}});
    }
    for (const Side& side : sides) {
      try {
        add_imposed(problem, field, side, found);
      } catch (const std::exception&) {
        continue;  // It has no value at an output of zero, or its derivatives are too large.
      }
    }
  }
  return found;
}

Problem with_stated_conditions(Problem problem) {
  const std::vector<Family> imposed = imposed_conditions(problem);
  std::erase_if(problem.families, [](const Family& family) { return family.role == Role::data; });
  const std::vector<Family> stated = problem.families;
  for (const Family& condition : imposed) {
    const auto states_it = [&](const Family& family) {
      return holds_on(family, condition.sides.front()) &&
             names(family, condition.residual.derivatives().front());
    };
    if (std::ranges::none_of(stated, states_it)) problem.families.push_back(condition);
  }
  std::ranges::stable_sort(problem.families, {}, &Family::role);
  problem.transforms.clear();
  return problem;
}

std::vector<std::string> omissions(const Problem& problem) {
  const Problem stated = with_stated_conditions(problem);
  std::vector<std::string> found;
  for (int axis = 0; axis < std::ssize(problem.axes); ++axis) {
    if (problem.axes[axis].periodic) {
      for (const auto& [field, transform] : problem.transforms) {
        if (gap_between_ends(transform, problem, axis, any_output) < 1e-6) continue;
        found.push_back(std::format(
            "the transform of {0} is not periodic in {1}, so neither is {0}\n  fix: write it in "
            "functions that repeat along {1}",
            problem.fields[field], problem.axes[axis].name));
      }
    } else if (axis == 0 && problem.has_time()) {
      add_missing_initial(stated, found);
      add_backward_diffusion(stated, found);
    } else if (!problem.geometry || !part_of({.axis = axis}, *problem.geometry)) {
      add_missing_boundary(stated, axis, found);
    }
  }
  std::ranges::move(uncovered_pieces(stated), std::back_inserter(found));
  add_undetermined(problem, found);
  return found;
}

}  // namespace residua
