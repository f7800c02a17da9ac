#include "solvers/discretization/differences/constraints.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "equation/interfaces.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::differences {
namespace {

/// In units of the viscosity over the square of the spacing.
constexpr double divergence_damping = 2;
/// In units of one over the spacing. Thom's own is 2, for a scheme of second order.
constexpr double slope_weight = 6;

class Restater {
 public:
  Restater(Problem& problem, int unknowns)
      : problem_(problem), unknowns_(unknowns), first_(marches(problem) ? 1 : 0) {}

  bool restate_pressure() {
    if (std::ssize(problem_.axes) != first_ + 2) return false;
    for (Family& family : problem_.families) {
      const std::optional<Flow> flow = flow_under(family);
      if (!flow) continue;
      if (!level_sets(problem_).empty()) {
        throw NotCovered("a force or a coefficient of the flow has branches, and may jump");
      }
      family.residual = pressure_equation(*flow);
      for (const Side& side : walls()) add_pressure_condition(*flow, side);
      return true;
    }
    return false;
  }

  bool restate_walls() {
    // An ordinary differential equation takes its conditions on any field.
    if (problem_.axes.size() < 2) return false;
    bool is_changed = false;
    for (const Side& side : walls()) {
      for (int w = 0; w < unknowns_; ++w) {
        for (int psi = 0; psi < unknowns_ && conditions_on(side, {w}).empty(); ++psi) {
          is_changed = lend_condition(side, psi, w) || is_changed;
        }
      }
    }
    return is_changed;
  }

 private:
  struct Flow {
    std::array<int, 2> velocity{};
    int pressure = 0;
    std::array<Expression, 2> momentum{};  ///< With no factor on the pressure's gradient.
  };

  std::vector<Derivative> unknowns_in(const Expression& expression) const {
    std::vector<Derivative> named = expression.derivatives();
    std::erase_if(named, [&](const Derivative& d) { return d.field >= unknowns_; });
    return named;
  }

  bool names(const Expression& expression, const Derivative& derivative) const {
    return std::ranges::count(unknowns_in(expression), derivative) > 0;
  }

  std::vector<Side> walls() const {
    std::vector<Side> sides;
    for (int axis = first_; axis < std::ssize(problem_.axes); ++axis) {
      if (!problem_.axes[axis].periodic) sides.insert(sides.end(), {{axis, false}, {axis, true}});
    }
    return sides;
  }

  /// The families on a side that name any of these fields.
  std::vector<Family*> conditions_on(const Side& side, const std::vector<int>& fields) const {
    std::vector<Family*> found;
    for (Family& family : problem_.families) {
      if (family.role != Role::boundary || std::ranges::count(family.sides, side) == 0) continue;
      const auto is_wanted = [&](const Derivative& d) {
        return std::ranges::count(fields, d.field);
      };
      if (std::ranges::any_of(family.residual.derivatives(), is_wanted)) found.push_back(&family);
    }
    return found;
  }

  void add_condition_on(const Side& side, std::string name, const Expression& residual) {
    problem_.families.push_back({.name = std::move(name),
                                 .role = Role::boundary,
                                 .residual = residual.written_as({}),
                                 .sides = {side}});
  }

  Expression spacing(int axis) {
    problem_.parameters[spacing_parameter(axis)] = 1;
    return Expression::parameter(spacing_parameter(axis));
  }

  double size_of(const Expression& expression) const {
    return root_mean_square(
        values_at(expression, problem_.parameters, probe_points(problem_.axes), arbitrary_fields));
  }

  Expression divergence_of(const Flow& flow) const {
    return Expression::of(pure_derivative(flow.velocity[0], first_, 1)) +
           Expression::of(pure_derivative(flow.velocity[1], first_ + 1, 1));
  }

  /// The viscous flow of which a family says that it has no divergence, if there is one.
  std::optional<Flow> flow_under(const Family& constraint) const {
    std::vector<Derivative> named = constraint.residual.derivatives();
    if (constraint.role != Role::equation || named.size() != 2) return std::nullopt;
    if (named[0].orders[first_] == 0) std::swap(named[0], named[1]);
    Flow flow{.velocity = {named[0].field, named[1].field}};
    const Expression excess =
        constraint.residual - constraint.residual.partial(named[0]) * divergence_of(flow);
    if (size_of(excess) > 1e-12 * size_of(constraint.residual)) return std::nullopt;
    for (; flow.pressure < unknowns_; ++flow.pressure) {
      if (std::ranges::count(flow.velocity, flow.pressure) > 0) continue;
      if (find_momentum(flow, 0) && find_momentum(flow, 1)) return flow;
    }
    return std::nullopt;
  }

  bool find_momentum(Flow& flow, int k) const {
    const Derivative gradient = pure_derivative(flow.pressure, first_ + k, 1);
    for (const Family& family : problem_.families) {
      const Expression& equation = family.residual;
      if (family.role == Role::equation && names(equation, gradient) &&
          names(equation, pure_derivative(flow.velocity.at(k), first_ + k, 2))) {
        flow.momentum.at(k) = equation.written_as({}) / equation.partial(gradient);
        return true;
      }
    }
    return false;
  }

  Expression pressure_equation(const Flow& flow) {
    const auto [u, v] = flow.velocity;
    const Expression whole = flow.momentum[0].along(first_) + flow.momentum[1].along(first_ + 1);
    // v_y = -u_x, and so for their derivatives. What then cancels is taken out.
    std::map<Derivative, Expression> bound;
    for (const Derivative& d : whole.derivatives()) {
      if (d.field != v || d.orders[first_ + 1] == 0) continue;
      Derivative other{u, d.orders};
      --other.orders[first_ + 1];
      ++other.orders[first_];
      bound[d] = 0 - Expression::of(other);
    }
    const Expression reduced = whole.substituted(bound);
    std::map<Derivative, Expression> cancelled;
    for (const Derivative& d : unknowns_in(reduced)) {
      if (size_of(reduced.partial(d)) <= 1e-11 * size_of(whole.partial(d))) {
        cancelled[d] = 0;
      } else if (total_order(d.orders) > 2 || (first_ == 1 && d.orders[0] > 0)) {
        throw NotCovered(std::format(
            "the divergence of the equations of momentum holds {}, as when the density varies",
            written(d, problem_)));
      }
    }
    const Expression viscosity = 0 - flow.momentum[0].partial(pure_derivative(u, first_ + 1, 2));
    const Expression rate =
        divergence_damping * viscosity / (spacing(first_) * spacing(first_ + 1));
    return reduced.substituted(cancelled) - rate * divergence_of(flow);
  }

  void add_pressure_condition(const Flow& flow, const Side& side) {
    const int k = side.axis - first_;
    const Derivative normal{flow.velocity.at(k)};
    const auto stated = conditions_on(side, {flow.velocity[0], flow.velocity[1], flow.pressure});
    if (stated.size() == 3) return;
    const auto wall = std::ranges::find_if(stated, [&](const Family* family) {
      return unknowns_in(family->residual) == std::vector{normal};
    });
    if (stated.size() != 2 ||
        (wall == stated.end() && conditions_on(side, {flow.pressure}).empty())) {
      throw NotCovered(std::format(
          "the flow has {} condition{} on {}, but needs two, of which one gives {} or holds {}",
          stated.size(), stated.size() == 1 ? "" : "s", written(side, problem_),
          problem_.fields[normal.field], problem_.fields[flow.pressure]));
    }
    if (wall == stated.end()) return add_condition_on(side, "continuity", divergence_of(flow));

    // u_xx = -v_xy on a wall across x, and the condition on u gives u_t.
    Derivative shear = pure_derivative(flow.velocity.at(1 - k), first_, 1);
    ++shear.orders[first_ + 1];
    std::map<Derivative, Expression> known = {
        {pure_derivative(normal.field, side.axis, 2), 0 - Expression::of(shear)}};
    if (first_ == 1) {
      const Expression& given = (*wall)->residual;
      const Derivative rate = pure_derivative(normal.field, 0, 1);
      known[rate] = (0 - given.along(0).substituted({{rate, 0}})) / given.partial(normal);
    }
    add_condition_on(side, "momentum", flow.momentum.at(k).substituted(known));
  }

  /// Gives w one of psi's two conditions, if an equation of second order in psi gives w.
  bool lend_condition(const Side& side, int psi, int w) {
    const Derivative curvature = pure_derivative(psi, side.axis, 2);
    const std::vector<Family*> stated = conditions_on(side, {psi});
    const auto link = std::ranges::find_if(problem_.families, [&](const Family& family) {
      const auto is_beyond = [&](const Derivative& d) {
        return (d.field == w && total_order(d.orders) > 0) || total_order(d.orders) > 2 ||
               (first_ == 1 && d.orders[0] > 0);
      };
      return family.role == Role::equation && names(family.residual, curvature) &&
             names(family.residual, {w}) &&
             std::ranges::none_of(unknowns_in(family.residual), is_beyond);
    });
    if (stated.size() != 2 || link == problem_.families.end()) return false;
    const auto order_of = [&](const Family* family) {
      return highest_order(family->residual.derivatives(), psi, side.axis);
    };
    Family& second = *std::ranges::max(stated, {}, order_of);
    const int order = order_of(&second);
    const Derivative across = pure_derivative(psi, side.axis, order);
    if (order == 0 || order > 2 || !names(second.residual, across)) return false;

    const Expression weight =
        order == 2 ? -1 : (side.at_max ? -slope_weight : slope_weight) / spacing(side.axis);
    const Expression excess = second.residual / second.residual.partial(across);
    std::erase(second.sides, side);
    add_condition_on(side, second.name,
                     link->residual + link->residual.partial(curvature) * weight * excess);
    return true;
  }

  Problem& problem_;
  int unknowns_;
  int first_;  // The first axis of space.
};

}  // namespace

std::optional<Problem> with_constraints_restated(Problem problem, int unknowns) {
  Restater restater(problem, unknowns);
  if (restater.restate_pressure() || restater.restate_walls()) return problem;
  return std::nullopt;
}

}  // namespace residua::differences
