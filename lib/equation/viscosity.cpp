#include "equation/viscosity.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "equation/axes.hpp"
#include "equation/interfaces.hpp"
#include "equation/level_function.hpp"
#include "equation/lost_jumps.hpp"

namespace residua {
namespace {

/// A viscous length, over the way that the fastest wave travels.
constexpr double viscous_share = 1.0 / 300;
/// More level sets in an initial state would make its smooth form too large.
constexpr std::size_t most_spread_levels = 10;

Derivative first_along(int field, int axis) {
  Derivative derivative{.field = field};
  derivative.orders[axis] = 1;
  return derivative;
}

std::vector<Expression> laws_of(const Problem& problem) {
  std::vector<Expression> laws;
  for (const Family& family : problem.families) {
    if (family.role == Role::equation) laws.push_back(family.residual);
  }
  return laws;
}

int highest_order(const Expression& law) {
  int order = 0;
  for (const Derivative& d : law.derivatives()) order = std::max(order, total_order(d.orders));
  return order;
}

/// 0 where x is well below 0, and 1 well above.
Expression soft_step(const Expression& x) {
  return (1 + std::ranges::find(named_functions(), "tanh", &NamedFunction::name)->apply({x})) / 2;
}

/// With each branch blended into the other over about this width.
Expression spread(Expression state, const Problem& problem, double width) {
  for (std::size_t k = 0; k < most_spread_levels; ++k) {
    const std::vector<Expression> levels = level_sets(state);
    if (levels.empty()) break;
    // The slope where it is zero turns a level set into a distance.
    const LevelFunction level(with_values(levels[0], problem.parameters), problem.axes.size());
    Tensor points = probe_points(problem.axes, {Side{}});
    const Tensor lengths = lengths_of(problem.axes);
    lengths[0] = 0;
    const Tensor has_arrived = level.project(points, lengths);
    Expression squares = 0;
    for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
      squares = squares + power(levels[0].along(a), 2);
    }
    const Tensor slopes =
        values_at(squares, problem.parameters, points.index({has_arrived})).sqrt();
    const double slope = slopes.numel() > 0 ? slopes.median().item<double>() : 1;
    const Expression above = soft_step(levels[0] / (std::max(slope, 1e-100) * width));
    state = above * on_sides(state, {levels[0]}, {1}) +
            (1 - above) * on_sides(state, {levels[0]}, {-1});
  }
  for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
    const Axis& axis = problem.axes[a];
    if (!axis.periodic || gap_between_ends(state, problem, a) < 1e-3) continue;
    const Expression x = Expression::coordinate(a);
    const double period = axis.max - axis.min;
    const Expression before = soft_step((axis.min - x) / width);
    const Expression after = soft_step((x - axis.max) / width);
    state = (1 - before - after) * state + before * shifted_along(state, a, period) +
            after * shifted_along(state, a, -period);
  }
  return state;
}

/// What an initial family sets a field to, if it does that.
std::optional<std::pair<int, Expression>> stated_by(const Family& family) {
  const std::vector<Derivative> named = family.residual.derivatives();
  if (family.role != Role::initial || named.empty()) return std::nullopt;
  for (const Derivative& d : named) {
    if (total_order(d.orders) == 0 && are_same(family.residual.partial(d), 1)) {
      return std::pair(d.field, 0 - family.residual.substituted({{d, 0}}));
    }
  }
  return std::nullopt;
}

bool has_jump(const Expression& state, const Problem& problem) {
  if (jumps_within(state, problem, Side{})) return true;
  for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
    if (problem.axes[a].periodic && gap_between_ends(state, problem, a) > 1e-2) return true;
  }
  return false;
}

/// The largest |c| for which (A - c M) is singular, where the laws are M u_t + A u_x + ... = 0. A
/// law without derivatives is differentiated along the axis.
double fastest_wave(const Problem& problem, int axis, const FieldValues& fields,
                    const Tensor& points) {
  const std::vector<Expression> laws = laws_of(problem);
  const int count = static_cast<int>(laws.size());
  const Tensor m = at::empty({points.size(0), count, count}, at::kDouble);
  const Tensor a = at::empty_like(m);
  for (int e = 0; e < count; ++e) {
    const Expression law = highest_order(laws[e]) == 0 ? laws[e].along(axis) : laws[e];
    for (int f = 0; f < count; ++f) {
      for (const auto& [matrix, along] : {std::pair(m, 0), std::pair(a, axis)}) {
        matrix.select(1, e).select(1, f).copy_(
            values_at(law.partial(first_along(f, along)), problem.parameters, points, fields));
      }
    }
  }
  // Both may be singular. With a shift s, the eigenvalues of (A - s M)^-1 M are 1 / (c - s).
  const CoordinateBox box = box_of(problem.axes);
  const double shift = -0.737 * box[axis].width() / box[0].width();
  const Tensor pencil = std::get<0>(at::linalg_solve_ex(a - shift * m, m)).nan_to_num(0, 0, 0);
  const Tensor inverses = at::linalg_eigvals(pencil);
  const Tensor speeds = (inverses.reciprocal() + shift).abs();
  return speeds.masked_fill((inverses * shift).abs() < 1e-6, 0).max().item<double>();
}

}  // namespace

bool can_form_shocks(const Problem& problem) {
  const std::vector<Expression> laws = laws_of(problem);
  if (!problem.has_time() || domain_axes(problem).size() == 1 ||
      laws.size() != problem.fields.size()) {
    return false;
  }
  bool is_nonlinear = false;
  bool has_waves = false;
  for (const Expression& law : laws) {
    if (highest_order(law) > 1) return false;
    if (highest_order(law) == 0) is_nonlinear = is_nonlinear || !is_linear(law);
    bool has_rate = false;
    for (const Derivative& d : law.derivatives()) {
      if (total_order(d.orders) == 0) continue;
      const Expression coefficient = law.partial(d);
      if (highest_order(coefficient) > 0) return false;
      is_nonlinear = is_nonlinear || !coefficient.derivatives().empty();
      (d.orders[0] > 0 ? has_rate : has_waves) = true;
    }
    // A law such as q = u_x makes a system of higher order.
    if (highest_order(law) == 1 && !has_rate) return false;
  }
  return is_nonlinear && has_waves;
}

bool is_conservative(const Problem& problem) {
  const int count = static_cast<int>(problem.fields.size());
  const auto size_of = [&](const Expression& expression) {
    return root_mean_square(
        values_at(expression, problem.parameters, probe_points(problem.axes), arbitrary_fields));
  };
  for (const Expression& law : laws_of(problem)) {
    for (int a = 0; a < std::ssize(problem.axes); ++a) {
      // The coefficients of the fields' derivatives must be a gradient.
      for (int pair = 0; pair < count * count; ++pair) {
        const Expression p = law.partial(first_along(pair / count, a)).partial({pair % count});
        const Expression q = law.partial(first_along(pair % count, a)).partial({pair / count});
        if (size_of(p - q) > 1e-9 * size_of(p)) return false;
      }
    }
  }
  return true;
}

bool starts_with_a_jump(const Problem& problem) {
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    const auto stated = stated_by(family);
    return stated && has_jump(stated->second, problem);
  });
}

FieldValues initial_fields(const Problem& problem) {
  std::map<int, Expression> states;
  for (const Family& family : problem.families) {
    if (const auto stated = stated_by(family)) states.insert(*stated);
  }
  return [states, parameters = problem.parameters](const Derivative& d, const Tensor& points) {
    const bool is_given = states.contains(d.field) && d.orders[0] == 0;
    return values_at(is_given ? states.at(d.field).along(d.orders) : 0, parameters, points);
  };
}

Viscosity viscosity_for(const Problem& problem, const FieldValues& fields, const Tensor& points) {
  const CoordinateBox box = box_of(problem.axes);
  double speed = 0;
  double extent = 0;
  for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
    speed = std::max(speed, fastest_wave(problem, a, fields, points));
    extent = std::max(extent, box[a].width());
  }
  speed = std::max(speed, 0.01 * extent / box[0].width());
  return {speed, viscous_share * std::min(extent, 2 * speed * box[0].width())};
}

Problem with_viscosity(Problem problem, const Viscosity& viscosity) {
  if (viscosity.length == 0) return problem;
  for (Family& family : problem.families) {
    if (const auto stated = stated_by(family); stated && has_jump(stated->second, problem)) {
      family.residual = Expression::of({.field = stated->first}) -
                        spread(stated->second, problem, 3 * viscosity.length);
    }
    if (family.role != Role::equation) continue;
    const Expression law = family.residual;
    for (int a = 1; a < std::ssize(domain_axes(problem)); ++a) {
      Expression slope = 0;  // Of what the law conserves.
      for (int f = 0; f < std::ssize(problem.fields); ++f) {
        slope = slope + law.partial(first_along(f, 0)) * Expression::of(first_along(f, a));
      }
      family.residual = family.residual - viscosity.speed * viscosity.length * slope.divergence(a);
    }
  }
  return problem;
}

}  // namespace residua
