#include "equation/solvability.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/interfaces.hpp"
#include "equation/narrow_features.hpp"
#include "equation/place.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// Below this share of what enters and leaves, an imbalance may be the quadrature's.
constexpr double least_imbalance = 0.01;
constexpr double quadrature_points = 1 << 17;

/// coefficient x derivative, along one axis.
struct LinearFlux {
  int axis;
  Expression coefficient;
  Derivative derivative;
};

/// Integrals of a function and of its magnitude.
struct Integral {
  double net = 0;
  double gross = 0;
};

/// By the midpoint rule, over the domain or one side, and as a mean over time.
Integral integral_of(const Expression& f, const Problem& problem, std::optional<Side> side) {
  const int64_t free_axes = std::ssize(problem.axes) - (side ? 1 : 0);
  const int64_t cells =
      std::llround(std::pow(quadrature_points, 1.0 / std::max<int64_t>(free_axes, 1)));
  std::vector<Tensor> coordinates;
  double volume = 1;
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    if (side && side->axis == a) {
      coordinates.push_back(at::full({1}, side->at_max ? axis.max : axis.min, at::kDouble));
      continue;
    }
    coordinates.push_back(axis.min +
                          (at::arange(cells, at::kDouble) + 0.5) * ((axis.max - axis.min) / cells));
    if (a > 0 || !problem.has_time()) volume *= axis.max - axis.min;
  }
  const Tensor values = values_at(f, problem.parameters, grid_points(coordinates));
  return {.net = volume * values.mean().item<double>(),
          .gross = volume * values.abs().mean().item<double>()};
}

/// Whether the midpoint rule's cells are too wide for some of a problem's data.
bool has_finer_data(const Problem& problem) {
  const double cells = std::pow(quadrature_points, 1.0 / problem.axes.size());
  const auto is_finer = [&](const std::vector<double>& lengths) {
    for (std::size_t a = 0; a < lengths.size(); ++a) {
      if (lengths[a] * cells < problem.axes[a].max - problem.axes[a].min) return true;
    }
    return false;
  };
  // The edges of a thin piece cost up to a cell each.
  const auto is_missed = [&](NarrowFeature feature) {
    for (double& length : feature.lengths) {
      length *= feature.function.is_constant() ? least_imbalance : 1;
    }
    return is_finer(feature.lengths);
  };
  const FineDetail detail = fine_detail(problem);
  return is_finer(detail.wave_lengths) || std::ranges::any_of(detail.features, is_missed);
}

double probed_size(const Expression& expression, const Problem& problem) {
  return root_mean_square(values_at(expression, problem.parameters, probe_points(problem)));
}

/// The F of a linear equation div F + f = 0 in space. Empty if it is no such equation.
std::vector<LinearFlux> fluxes_of(const Expression& equation, const Problem& problem) {
  if (!is_linear(equation) || learned_in(equation, problem.learned)) return {};
  // A step within a divergence is a point load, which no quadrature sees.
  for (const Divergence& divergence : divergences_in(equation)) {
    if (!divergence.factor.is_constant() || probed_size(divergence.flux, problem) > 0) return {};
  }
  const std::vector<Derivative> named = equation.derivatives();
  std::vector<LinearFlux> fluxes;
  Expression rest = equation;
  for (int axis = problem.has_time() ? 1 : 0; axis < std::ssize(problem.axes); ++axis) {
    const auto order = [&](const Derivative& d) { return d.orders[axis]; };
    const auto highest = std::ranges::max_element(named, {}, order);
    if (highest == named.end() || order(*highest) == 0) continue;
    LinearFlux flux{
        .axis = axis, .coefficient = equation.partial(*highest), .derivative = *highest};
    if (!flux.coefficient.is_constant() && !equation.has_divergences()) return {};
    --flux.derivative.orders[axis];
    rest = rest - (flux.coefficient * Expression::of(flux.derivative)).along(axis);
    fluxes.push_back(std::move(flux));
  }
  const auto cancels = [&](const Derivative& d) {
    return probed_size(rest.partial(d), problem) <=
           1e-12 * probed_size(equation.partial(d), problem);
  };
  return std::ranges::all_of(rest.derivatives(), cancels) ? fluxes : std::vector<LinearFlux>();
}

/// The value that a condition gives a derivative on a side.
std::optional<Expression> given_on(const Side& side, const Derivative& derivative,
                                   const Problem& problem) {
  for (const Family& family : problem.families) {
    const Expression& residual = family.residual;
    if (std::ranges::count(family.sides, side) == 0 ||
        residual.derivatives() != std::vector{derivative} || !is_linear(residual) ||
        residual.branches_on(derivative) || learned_in(residual, problem.learned)) {
      continue;
    }
    return 0 - residual.substituted({{derivative, 0}}) / residual.partial(derivative);
  }
  return std::nullopt;
}

/// Of F through all sides, outwards, if the conditions give it.
std::optional<Integral> outflow_of(const std::vector<LinearFlux>& fluxes, const Problem& problem) {
  Integral outflow;
  for (const LinearFlux& flux : fluxes) {
    if (problem.axes[flux.axis].periodic) continue;
    for (const Side side : {Side{flux.axis, false}, Side{flux.axis, true}}) {
      const std::optional<Expression> given = given_on(side, flux.derivative, problem);
      if (!given) return std::nullopt;
      const Integral through = integral_of(flux.coefficient * *given, problem, side);
      outflow.net += side.at_max ? through.net : -through.net;
      outflow.gross += through.gross;
    }
  }
  return outflow;
}

}  // namespace

bool is_solved_by_zero(const Problem& problem) {
  const auto is_met = [&](const Family& family) {
    if (learned_in(family.residual, problem.learned) && family.role != Role::equation) return false;
    if (!values_at(family.residual, problem.parameters, probe_points(family, problem))
             .eq(0)
             .all()
             .item<bool>()) {
      return false;
    }
    // A narrow source may lie between the probes, so what is left must name no coordinate.
    std::map<Derivative, Expression> zeros;
    for (const Derivative& derivative : family.residual.derivatives()) zeros[derivative] = 0;
    return !family.residual.substituted(zeros).names_coordinates();
  };
  const auto has_point_load = [&](const Family& family) {
    return std::ranges::any_of(divergences_in(family.residual), [&](const Divergence& divergence) {
      return probed_size(divergence.flux, problem) > 0;
    });
  };
  return problem.families.back().role != Role::data && problem.transforms.empty() &&
         std::ranges::all_of(problem.families, is_met) &&
         std::ranges::none_of(problem.families, has_point_load);
}

std::optional<std::string> flux_imbalance(const Problem& problem) {
  if (!is_plain_box(problem)) return std::nullopt;
  if (is_beyond_grids(problem)) return std::nullopt;  // The midpoint rule has too few cells.
  const Problem stated = with_stated_conditions(problem);
  for (const Family& family : stated.families) {
    if (family.role != Role::equation) continue;
    const std::vector<LinearFlux> fluxes = fluxes_of(family.residual, stated);
    const std::optional<Integral> outflow =
        fluxes.empty() ? std::nullopt : outflow_of(fluxes, stated);
    if (!outflow) continue;
    const Integral source = integral_of(family.residual, stated, std::nullopt);
    if (std::abs(source.net + outflow->net) > least_imbalance * (source.gross + outflow->gross)) {
      if (has_finer_data(stated)) break;
      return std::format(
          "no solution exists: the source in `{}` integrates to {:.3g} and the flux that the "
          "conditions give on the sides to {:.3g}, but the two must cancel\n  fix: balance them, "
          "or leave the flux free on one side and give a value there instead",
          family.name, source.net, outflow->net);
    }
  }
  return std::nullopt;
}

}  // namespace residua
