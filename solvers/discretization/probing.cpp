#include "solvers/discretization/probing.hpp"

#include "core/random.hpp"

namespace residua {
namespace {

/// Relative to the terms compared. It allows for rounding, as in sin(100 pi).
constexpr double rounding = 1e-11;

}  // namespace

Tensor points_inside(const Problem& problem) {
  Tensor points = RandomStream(0).child("points").uniform({probe_count, std::ssize(problem.axes)});
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    points.select(1, a).mul_(axis.max - axis.min).add_(axis.min);
  }
  return points;
}

double position_of(const Problem& problem, const Side& side) {
  return side.at_max ? problem.axes[side.axis].max : problem.axes[side.axis].min;
}

Tensor moved_to(const Problem& problem, const Side& side, const Tensor& points) {
  Tensor moved = points.clone();
  moved.select(1, side.axis).fill_(position_of(problem, side));
  return moved;
}

bool negligible(const Tensor& values, const Tensor& terms) {
  return (values.abs() <= rounding * (terms.abs() + terms.abs().mean())).all().item<bool>();
}

}  // namespace residua
