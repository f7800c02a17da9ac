#include "solvers/tangent/steady/refinement.hpp"

#include <algorithm>
#include <vector>

namespace residua {
namespace {

/// The points of `to`, in the index of `from`. Points that coincide come out whole.
Tensor positions(const SteadyGrid& from, const SteadyGrid& to, int axis) {
  const auto offset = [](const SteadyGrid& grid) { return grid.layout.centred ? 0.5 : 0; };
  const Tensor index = at::arange(to.points[axis], at::kDouble) + offset(to);
  return index * from.intervals(axis) / to.intervals(axis) - offset(from);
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

/// A sixth of the second derivative of each column's not-a-knot spline, at unit spacing:
///
///     m_{i-1} + 4 m_i + m_{i+1} = d_i = y_{i-1} - 2 y_i + y_{i+1}
///
/// One cubic spans the first two intervals, so m_0 = 2 m_1 - m_2 and m_1 = d_1 / 6; likewise the
/// last two. Shapes: [n, k] -> [n, k], n >= 4.
Tensor spline_moments(const Tensor& columns) {
  const int64_t n = columns.size(0);
  Tensor moments = at::constant_pad_nd(columns.diff(2, 0), {0, 0, 1, 1}).contiguous();
  moments[1] /= 6;
  moments[n - 2] /= 6;
  // Elimination down the rows leaves m_i + upper_i m_{i+1} on the left.
  auto m = moments.accessor<double, 2>();
  std::vector<double> upper(n);
  for (int64_t i = 2; i < n - 2; ++i) {
    upper[i] = 1 / (4 - upper[i - 1]);
    for (int64_t k = 0; k < m.size(1); ++k) m[i][k] = (m[i][k] - m[i - 1][k]) * upper[i];
  }
  for (int64_t i = n - 3; i >= 2; --i) {
    for (int64_t k = 0; k < m.size(1); ++k) m[i][k] -= upper[i] * m[i + 1][k];
  }
  moments[0] = 2 * moments[1] - moments[2];
  moments[n - 1] = 2 * moments[n - 2] - moments[n - 3];
  return moments;
}

/// The not-a-knot spline at fractional indices. Through up to four entries it is one polynomial.
Tensor spline(const Tensor& field, int axis, const Tensor& at_index) {
  if (field.size(axis) <= 4) return cubic(field, axis, at_index);
  const Tensor y = field.transpose(0, axis).contiguous();
  const Tensor m = spline_moments(y);
  const Tensor i = at_index.floor().clamp(0, y.size(0) - 2);
  const Tensor t = at_index - i;
  const Tensor s = 1 - t;
  // s y_i + t y_{i+1} + (s^3 - s) m_i + (t^3 - t) m_{i+1}
  Tensor sum = gathered(y, 0, i, s);
  sum += gathered(y, 0, i + 1, t);
  sum += gathered(m, 0, i, s.pow(3) - s);
  sum += gathered(m, 0, i + 1, t.pow(3) - t);
  return sum.transpose(0, axis);
}

/// The forcing on another grid, by `cubic` or `spline` through the unknowns alone.
Tensor carried_forcing(const SteadyEquation& equation, const SteadyGrid& to,
                       Tensor (*interpolate)(const Tensor&, int, const Tensor&)) {
  const SteadyGrid& grid = equation.grid;
  const int64_t first_unknown = grid.layout.centred ? 0 : 1;
  Tensor forcing = within_ring(grid.frame(equation.forcing));
  for (const int axis : {0, 1}) {
    forcing = interpolate(forcing, axis, positions(grid, to, axis) - first_unknown);
  }
  return forcing.contiguous();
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
  fine.forcing = carried_forcing(equation, fine.grid, cubic);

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

Tensor spline_field(const Tensor& field, const SteadyGrid& from, const SteadyGrid& to) {
  return spline(spline(field, 0, positions(from, to, 0)), 1, positions(from, to, 1)).contiguous();
}

SteadyEquation spline_equation(const SteadyEquation& equation, const SteadyGrid& to) {
  SteadyEquation carried = equation;
  carried.grid = to;
  carried.forcing = carried_forcing(equation, to, spline);
  carried.diffusion = spline_field(equation.diffusion.log(), equation.grid, to).exp();
  return carried;
}

}  // namespace residua
