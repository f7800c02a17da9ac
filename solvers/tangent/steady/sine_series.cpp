#include "solvers/tangent/steady/sine_series.hpp"

#include <algorithm>
#include <numbers>

namespace residua {
namespace {

/// x_j = j / (nodes - 1). Shape: [nodes].
Tensor places(int64_t nodes) { return at::arange(nodes, at::kDouble) / (nodes - 1); }

/// sin(k pi x_j) for k = 1 to `modes`, exactly zero at both ends. Shape: [nodes, modes].
Tensor sines(int64_t nodes, int64_t modes) {
  Tensor table = at::outer(places(nodes), std::numbers::pi * at::arange(1, modes + 1, at::kDouble));
  table.sin_();
  table[-1].zero_();
  return table;
}

/// Shapes: [n, m] -> [nodes, m].
Tensor resample_first_axis(const Tensor& field, int64_t nodes) {
  const int64_t n = field.size(0);
  if (nodes == n) return field;
  const auto line = [&](int64_t count) {
    const Tensor x = places(count);
    return at::outer(1 - x, field[0]) + at::outer(x, field[-1]);
  };
  // b_k = (2 / (n - 1)) sum_j (u_j - line_j) sin(k pi x_j)
  const int64_t modes = std::min(n, nodes) - 2;
  const Tensor series = sines(n, modes).t().mm(field - line(n)) * (2.0 / (n - 1));
  return line(nodes) + sines(nodes, modes).mm(series);
}

}  // namespace

Tensor resample_sines(const Tensor& field, std::array<int64_t, 2> points) {
  const Tensor along_y = resample_first_axis(field.t(), points[1]).t();
  return resample_first_axis(along_y, points[0]).contiguous();
}

}  // namespace residua
