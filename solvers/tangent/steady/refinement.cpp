#include "solvers/tangent/steady/refinement.hpp"

#include <algorithm>

namespace residua {
namespace {

/// The points of `to`, in the index of `from`. Points that coincide come out whole.
Tensor positions(const SteadyGrid& from, const SteadyGrid& to, int axis) {
  const double offset = from.layout.centred ? 0.5 : 0;
  const Tensor index = at::arange(to.points[axis], at::kDouble) + offset;
  return index * from.intervals(axis) / to.intervals(axis) - offset;
}

/// Entry k along an axis is weights[k] field[indices[k]].
Tensor gathered(const Tensor& field, int axis, const Tensor& indices, const Tensor& weights) {
  return field.index_select(axis, indices.to(at::kLong)) * weights.unsqueeze(1 - axis);
}

/// Lagrange interpolation at fractional indices, through up to four entries.
Tensor cubic(const Tensor& field, int axis, const Tensor& at_index) {
  const int64_t count = std::min<int64_t>(4, field.size(axis));
  const Tensor first = (at_index.floor() - 1).clamp(0, field.size(axis) - count);
  Tensor sum = at::scalar_tensor(0, at::kDouble);
  for (int64_t k = 0; k < count; ++k) {
    Tensor weight = at::ones_like(at_index);
    for (int64_t other = 0; other < count; ++other) {
      if (other != k) weight *= (at_index - first - other) / (k - other);
    }
    sum = sum + gathered(field, axis, first + k, weight);
  }
  return sum;
}

/// Means over intervals of `width` <= 1 around fractional indices, of the field that is constant
/// around each entry.
Tensor box_mean(const Tensor& field, int axis, const Tensor& at_index, double width) {
  const Tensor below = at_index.floor();
  const Tensor share_above = ((at_index - below - 0.5) / width + 0.5).clamp(0, 1);
  const int64_t last = field.size(axis) - 1;
  return gathered(field, axis, below.clamp(0, last), 1 - share_above) +
         gathered(field, axis, (below + 1).clamp(0, last), share_above);
}

}  // namespace

Tensor interpolate_field(const Tensor& field, const SteadyGrid& from, const SteadyGrid& to) {
  return cubic(cubic(field, 0, positions(from, to, 0)), 1, positions(from, to, 1));
}

SteadyEquation refine_equation(const SteadyEquation& equation, int64_t factor) {
  const SteadyGrid& grid = equation.grid;
  SteadyEquation fine = equation;
  fine.grid = grid.refined(factor);

  const int64_t first_unknown = grid.layout.centred ? 0 : 1;
  fine.forcing = within_ring(grid.frame(equation.forcing));
  for (const int axis : {0, 1}) {
    fine.forcing = cubic(fine.forcing, axis, positions(grid, fine.grid, axis) - first_unknown);
  }

  if (equation.average == FaceAverage::arithmetic) {
    fine.diffusion = interpolate_field(equation.diffusion.log(), grid, fine.grid).exp();
    return fine;
  }
  Tensor resistance = equation.diffusion.reciprocal();
  for (const int axis : {0, 1}) {
    resistance = box_mean(resistance, axis, positions(grid, fine.grid, axis), 1.0 / factor);
  }
  fine.diffusion = resistance.reciprocal();
  return fine;
}

}  // namespace residua
