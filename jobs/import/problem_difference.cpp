#include "jobs/import/problem_difference.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/random.hpp"
#include "equation/printer.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/probing.hpp"

namespace residua {
namespace {

bool agree(double a, double b) {
  return std::abs(a - b) <= 1e-12 * std::max(std::abs(a), std::abs(b));
}

std::string describe_domain(const Problem& problem) {
  std::vector<std::string> axes;
  axes.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) {
    axes.push_back(std::format("{} from {:.12g} to {:.12g}{}", axis.name, axis.min, axis.max,
                               axis.periodic ? ", periodic" : ""));
  }
  return join(axes, "; ");
}

/// A residual at fixed points, where each derivative takes fixed values of its own.
Tensor probed(const Problem& problem, const Expression& residual, const std::optional<Side>& side) {
  const Program program({residual}, problem.parameters);
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    const std::string name = written(derivative, problem);
    values.push_back(RandomStream(0).child(name).normal({probe_count}));
  }
  const Tensor points = points_inside(problem);
  return program(side ? moved_to(problem, *side, points) : points, values)[0].nan_to_num(0, 0, 0);
}

/// Up to rounding, and to a constant factor.
bool are_alike(const Tensor& a, const Tensor& b) {
  const Tensor unit_a = a / a.norm();
  const Tensor unit_b = b / b.norm();
  return at::minimum((unit_a - unit_b).norm(), (unit_a + unit_b).norm()).item<double>() < 1e-9;
}

bool states(const Problem& problem, const Tensor& residual, const std::optional<Side>& side) {
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    const bool holds_there =
        side ? std::ranges::count(family.sides, *side) > 0 : family.role == Role::equation;
    return holds_there && are_alike(residual, probed(problem, family.residual, side));
  });
}

/// The first of one problem's equations, or of its conditions, that the other does not state.
std::optional<std::string> unmatched(const Problem& one, const Problem& other, bool conditions) {
  for (const Family& family : one.families) {
    std::vector<std::optional<Side>> places;
    if (conditions) places.assign(family.sides.begin(), family.sides.end());
    if (!conditions && family.role == Role::equation) places.emplace_back();
    for (const std::optional<Side>& side : places) {
      if (states(other, probed(one, family.residual, side), side)) continue;
      return std::format("`{}`, {} = 0{}", family.name, written(family.residual, one),
                         side ? " on " + written(*side, one) : "");
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> problem_difference(const Problem& run, const Problem& wanted) {
  if (run.fields != wanted.fields) {
    return std::format("its fields are {}, and the problem's {}", join(run.fields),
                       join(wanted.fields));
  }
  if (describe_domain(run) != describe_domain(wanted)) {
    return std::format("its domain has {}, and the problem's {}", describe_domain(run),
                       describe_domain(wanted));
  }
  Problem trained = run;
  for (auto& [name, value] : trained.parameters) {
    const auto given = wanted.parameters.find(name);
    if (given == wanted.parameters.end()) continue;
    if (std::ranges::count(names_of(run.learned), name) > 0) value = given->second;
    if (agree(value, given->second)) continue;
    return std::format("its {} is {}, and the problem's {}", name, value, given->second);
  }
  for (const bool conditions : {false, true}) {
    if (const auto surplus = unmatched(trained, wanted, conditions)) {
      return std::format("it has {}, which the problem has not", *surplus);
    }
    if (conditions && !run.transforms.empty()) break;
    if (const auto lacking = unmatched(wanted, trained, conditions)) {
      return "it lacks the problem's " + *lacking;
    }
  }
  return std::nullopt;
}

}  // namespace residua
