#include "equation/lost_jumps.hpp"

#include <algorithm>
#include <format>

#include "core/error.hpp"
#include "equation/interfaces.hpp"
#include "equation/level_function.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

constexpr const char* narrow_source_remedy =
    "write a point source or an impulse as a narrow Gaussian, such as "
    "exp(-((x - a)/w)^2)/(w*sqrt(pi))";

/// `is_expanded` if the expression lies within a divergence that a function or product has
/// expanded.
void refuse_in(const Expression& expression, bool is_expanded, const Family& family,
               const Problem& problem) {
  for (const Divergence& term : expression.flux_form().divergences) {
    const auto refusal = [&](const std::string& cause, const std::string& remedy) {
      return InputError(
          {.place = std::format("`{}{}`", family.role == Role::equation ? "equations." : "",
                                family.name),
           .cause = std::format("inside `diff`, {} jumps along {}{}", written(term.flux, problem),
                                problem.axes[term.axis].name, cause),
           .remedy = remedy});
    };
    for (const Side& side : family.sides) {
      if (!jumps_within(term.flux, problem, side, term.axis)) continue;
      throw refusal(", and a condition cannot hold a point load", narrow_source_remedy);
    }
    const bool is_lost = is_expanded || are_same(term.factor, 0);
    if (family.role == Role::equation) {
      if (is_lost && jumps_within(term.flux, problem, std::nullopt, term.axis)) {
        throw refusal(
            ", and its derivative is within a function, a divisor, or a product with another",
            std::format("make it a plain term, as diff(k*u_x, x) is, or {}", narrow_source_remedy));
      }
      if (const std::optional<Side> side = side_with_load(term, problem)) {
        throw refusal(" at " + written(*side, problem) + ", which makes a point load on that side",
                      "put the load into the condition there, or move it inside the domain");
      }
    }
    refuse_in(term.flux, is_lost, family, problem);
  }
}

}  // namespace

bool jumps_within(const Expression& expression, const Problem& problem, std::optional<Side> side,
                  std::optional<int> axis) {
  const std::vector<Expression> levels = level_sets(expression);
  if (levels.empty()) return false;
  if (side && side->part) return false;  // No axis runs along it.
  const Tensor probes = probe_points(problem, side ? std::vector{*side} : std::vector<Side>());
  const Tensor lengths = lengths_of(problem.axes);
  if (side) lengths[side->axis] = 0;
  const auto value_at = [&](const Tensor& x) {
    return values_at(expression, problem.parameters, x, arbitrary_fields);
  };
  const double size = root_mean_square(value_at(probes));
  return std::ranges::any_of(levels, [&](const Expression& branch) {
    const LevelFunction level(with_values(branch, problem.parameters), problem.axes.size());
    Tensor points = probes;
    Tensor counts = level.project(points, lengths);
    const Tensor step = 1e-9 * level.normals(points, lengths);
    counts &= are_within(points - step, problem.axes) & are_within(points + step, problem.axes);
    if (axis) counts &= values_at(branch.along(*axis), problem.parameters, points) != 0;
    const auto gap = [&](double steps) {
      return (value_at(points + steps * step) - value_at(points - steps * step)).abs();
    };
    // Across a kink, the gap grows with the distance.
    const Tensor is_kink = gap(10) > 2 * gap(1);
    return (counts & ~is_kink & (gap(1) > 1e-6 * size)).any().item<bool>();
  });
}

std::optional<Side> side_with_load(const Divergence& term, const Problem& problem) {
  if (problem.axes[term.axis].periodic) return std::nullopt;
  for (const Expression& level : level_sets(term.flux)) {
    const auto size_on = [&](const Expression& expression, const std::vector<Side>& sides) {
      return root_mean_square(
          values_at(expression, problem.parameters, probe_points(problem.axes, sides)));
    };
    for (const Side side : {Side{term.axis, false}, Side{term.axis, true}}) {
      if (problem.has_time() && side == Side{0, true}) continue;
      if (size_on(level, {side}) > 1e-11 * size_on(level, {})) continue;
      const Expression gap = on_sides(term.flux, {level}, {1}) - on_sides(term.flux, {level}, {-1});
      if (size_on(gap, {side}) > 1e-6 * size_on(gap, {})) return side;
    }
  }
  return std::nullopt;
}

void refuse_lost_jumps(const Problem& problem) {
  for (const Family& family : problem.families) {
    refuse_in(family.residual, /*is_expanded=*/false, family, problem);
  }
}

}  // namespace residua
