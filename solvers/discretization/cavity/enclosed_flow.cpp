#include "solvers/discretization/cavity/enclosed_flow.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "equation/printer.hpp"
#include "solvers/discretization/probing.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

/// With this many cells per side, quadrature leaves less than `max_imbalance` of the flux through
/// the walls unbalanced, even where the inflow jumps.
constexpr int64_t balance_cells = 1 << 16;
constexpr double max_imbalance = 1e-4;

/// The one field whose value a boundary family gives.
Derivative field_set_by(const Problem& problem, const IncompressibleFlow& flow,
                        const Family& family) {
  const std::vector<Derivative> named = family.residual.derivatives();
  const Expression slope = family.residual.partial(named[0]);
  if (named.size() != 1 || total_order(named[0].orders) > 0 || named[0].field == flow.pressure ||
      family.residual.branches_on(named[0]) || !slope.is_constant() ||
      constant_value(slope, problem.parameters) == 0) {
    throw NotCovered(std::format("`{}` does not give one component of the velocity", family.name));
  }
  return named[0];
}

Program wall_value(const Problem& problem, const IncompressibleFlow& flow, int field,
                   const Side& side) {
  std::optional<Program> value;
  for (const Family& family : problem.families) {
    if (std::ranges::count(family.sides, side) == 0) continue;
    const Derivative set = field_set_by(problem, flow, family);
    if (set.field != field) continue;
    if (value) {
      throw NotCovered(std::format("{} has two conditions at {}", problem.fields[field],
                                   written(side, problem)));
    }
    value =
        Program({(0 - family.residual) / family.residual.partial(set)}, problem.parameters, {set});
  }
  if (!value) {
    throw NotCovered(
        std::format("{} has no condition at {}", problem.fields[field], written(side, problem)));
  }
  return *value;
}

}  // namespace

EnclosedFlow::EnclosedFlow(const Problem& problem)
    : equations_(as_incompressible_flow(problem)), axes_(problem.axes) {
  if (problem.has_time()) throw NotCovered("the problem is not steady");
  if (axes_[0].periodic || axes_[1].periodic) throw NotCovered("an axis is periodic");
  if (equations_.viscosity == 0) throw NotCovered("the fluid has no viscosity");
  for (const Side& side : {Side{0, false}, Side{0, true}, Side{1, false}, Side{1, true}}) {
    for (const int field : equations_.velocity) {
      walls_.push_back(wall_value(problem, equations_, field, side));
    }
  }

  const auto nodes = [](const Axis& axis) {
    return at::linspace(axis.min, axis.max, balance_cells + 1, at::kDouble);
  };
  const Tensor x = nodes(axes_[0]);
  const Tensor y = nodes(axes_[1]);
  const Tensor flux = outflow(x, y);
  // Beside the flow along the walls, a flux can be mere rounding, as from sin(pi x) at x = 1.
  double sliding = 0;
  for (const bool at_max : {false, true}) {
    sliding += at::trapezoid(wall_velocity(0, {1, at_max}, x).abs(), x).item<double>() +
               at::trapezoid(wall_velocity(1, {0, at_max}, y).abs(), y).item<double>();
  }
  const auto net = flux.sum().item<double>();
  if (std::abs(net) > max_imbalance * flux.abs().sum().item<double>() + 1e-11 * sliding) {
    throw NotCovered(std::format("the walls' velocities give a net outflow of {:.3g}", net));
  }
}

Tensor EnclosedFlow::wall_velocity(int component, const Side& side, const Tensor& places) const {
  const Axis& across = axes_[side.axis];
  const Tensor points = places.unsqueeze(1).repeat({1, 2});
  points.select(1, side.axis).fill_(side.at_max ? across.max : across.min);
  return walls_[4 * side.axis + (side.at_max ? 2 : 0) + component](points, {})[0];
}

Tensor EnclosedFlow::outflow(const Tensor& x, const Tensor& y) const {
  // By Gauss's rule of two points.
  const auto through = [&](const Side& side) {
    const Tensor& nodes = side.axis == 0 ? y : x;
    const Tensor half = nodes.diff() / 2;
    const Tensor middle = nodes.slice(0, 1) - half;
    return half * (wall_velocity(side.axis, side, middle - half / std::sqrt(3.0)) +
                   wall_velocity(side.axis, side, middle + half / std::sqrt(3.0)));
  };
  return at::cat({-through({1, false}), through({0, true}), through({1, true}).flip(0),
                  -through({0, false}).flip(0)});
}

Tensor EnclosedFlow::wall_stream(const Tensor& x, const Tensor& y) const {
  // What quadrature leaves unbalanced is taken from each cell in proportion to its flux.
  Tensor flux = outflow(x, y);
  if (const auto total = flux.abs().sum().item<double>(); total > 0) {
    flux = flux - flux.abs() * (flux.sum() / total);
  }
  // Going anticlockwise, psi grows by what flows out.
  const int64_t nx = x.size(0) - 1;
  const int64_t ny = y.size(0) - 1;
  const std::vector<Tensor> reached = flux.cumsum(0).split_with_sizes({nx, ny, nx, ny});
  Tensor stream = at::zeros({nx + 1, ny + 1}, at::kDouble);
  stream.select(1, 0).slice(0, 1).copy_(reached[0]);
  stream.select(0, nx).slice(0, 1).copy_(reached[1]);
  stream.select(1, ny).slice(0, 0, nx).copy_(reached[2].flip(0));
  stream.select(0, 0).slice(0, 0, ny).copy_(reached[3].flip(0));
  return stream;
}

}  // namespace residua
