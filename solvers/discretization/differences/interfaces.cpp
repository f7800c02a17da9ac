#include "solvers/discretization/differences/interfaces.hpp"

#include <format>

#include "equation/program.hpp"
#include "solvers/discretization/probing.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

constexpr int64_t lines = 16;
constexpr int64_t samples = 2048;

/// Whether a coefficient changes between two neighbouring samples by far more than its slope at
/// either explains. Every field and further column is taken as 1.
bool jumps_along(const Problem& problem, const Expression& coefficient, int axis, int64_t columns) {
  const Axis& span = problem.axes[axis];
  const double h = (span.max - span.min) / samples;
  const Tensor points = points_inside(problem).narrow(0, 0, lines).repeat_interleave(samples, 0);
  const Tensor along = span.min + h * (at::arange(samples, at::kDouble) + 0.5);
  points.select(1, axis).copy_(along.repeat({lines}));

  const Program program({coefficient, coefficient.along(axis)}, problem.parameters);
  std::vector<Tensor> fields;
  for (const Derivative& derivative : program.derivatives()) {
    fields.push_back(at::full({lines * samples}, derivative.orders[axis] == 0, at::kDouble));
  }
  const std::vector<Tensor> found = program(at::constant_pad_nd(points, {0, columns}, 1), fields);
  const Tensor values = found[0].reshape({lines, samples});
  const Tensor slopes = found[1].reshape({lines, samples}).abs();
  const Tensor explained = 10 * h * (slopes.slice(1, 1) + slopes.slice(1, 0, -1));
  return (values.diff().abs() > explained + 1e-6 * values.slice(1, 1).abs()).any().item<bool>();
}

}  // namespace

void require_no_interface(const Problem& problem, int64_t columns) {
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    for (const Derivative& derivative : family.residual.derivatives()) {
      const Expression coefficient = family.residual.partial(derivative);
      if (!coefficient.names_coordinates()) continue;
      for (int axis = problem.has_time() ? 1 : 0; axis < std::ssize(problem.axes); ++axis) {
        if (derivative.orders[axis] < 2 || !jumps_along(problem, coefficient, axis, columns))
          continue;
        throw NotCovered(std::format(
            "a coefficient of `{}` jumps along {}, and nothing keeps the flux continuous there, "
            "in training either: smooth the interface with tanh",
            family.name, problem.axes[axis].name));
      }
    }
  }
}

}  // namespace residua
