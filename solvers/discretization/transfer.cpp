#include "solvers/discretization/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solvers/discretization/fft.hpp"

namespace residua {
namespace {

/// x_j = j / (nodes - 1). Shape: [nodes].
Tensor unit_nodes(int64_t nodes) { return at::arange(nodes, at::kDouble) / (nodes - 1); }

/// sin(k pi x_j) for k = 1 to `modes`, exactly zero at both ends. Shape: [nodes, modes].
Tensor sines(int64_t nodes, int64_t modes) {
  Tensor table =
      at::outer(unit_nodes(nodes), std::numbers::pi * at::arange(1, modes + 1, at::kDouble));
  table.sin_();
  table[-1].zero_();
  return table;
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

}  // namespace

Stencil lagrange(const GridLine& line, int64_t first, int count, double position, int order) {
  Stencil stencil{.first = first};
  std::vector<double> derivatives(order + 1);
  for (int64_t k = first; k < first + count; ++k) {
    // The derivatives of prod_j (s - s_j) / (s_k - s_j) at s = position, one factor at a time.
    std::ranges::fill(derivatives, 0);
    derivatives[0] = 1;
    for (int64_t j = first; j < first + count; ++j) {
      if (j == k) continue;
      const double root = line.position(j);
      for (int d = order; d >= 0; --d) {
        const double lower = d > 0 ? d * derivatives[d - 1] : 0;
        derivatives[d] = ((position - root) * derivatives[d] + lower) / (line.position(k) - root);
      }
    }
    stencil.weights.push_back(derivatives[order] / std::pow(line.spacing(), order));
  }
  return stencil;
}

Interpolation::Interpolation(const GridLine& line, const Tensor& places, int order, int width) {
  width = static_cast<int>(std::min<int64_t>(width, line.points));
  points_ = at::zeros({width, places.size(0)}, at::kLong);
  weights_ = at::zeros({width, places.size(0)}, at::kDouble);
  const auto place = places.accessor<double, 1>();
  auto point = points_.accessor<int64_t, 2>();
  auto weight = weights_.accessor<double, 2>();
  for (int64_t i = 0; i < places.size(0); ++i) {
    double position = (place[i] - line.min) / line.spacing();
    double index = position - line.position(0);
    if (!line.places.empty()) {
      index = static_cast<double>(std::ranges::lower_bound(line.places, place[i]) -
                                  line.places.begin()) -
              0.5;
    } else if (std::abs(index - std::round(index)) < 1e-9) {
      position = line.position(std::llround(index));  // A point keeps its own value exactly.
    }
    const auto [begin, end] = line.piece_of(static_cast<int64_t>(std::ceil(index)));
    const auto count = static_cast<int>(std::min<int64_t>(width, end - begin));
    int64_t first = std::llround(index - (count - 1) / 2.0);
    if (!line.is_periodic()) first = std::clamp(first, begin, end - count);
    const Stencil stencil = lagrange(line, first, count, position, order);
    for (int k = 0; k < count; ++k) {
      point[k][i] = (first + k + line.points) % line.points;
      weight[k][i] = stencil.weights[k];
    }
  }
}

Tensor Interpolation::operator()(const Tensor& values, int64_t dimension) const {
  std::vector<int64_t> along(values.dim(), 1);
  along[dimension] = -1;
  const Tensor packed = values.contiguous();
  Tensor sum = packed.index_select(dimension, points_[0]).mul_(weights_[0].view(along));
  for (int64_t k = 1; k < points_.size(0); ++k) {
    sum.addcmul_(packed.index_select(dimension, points_[k]), weights_[k].view(along));
  }
  return sum;
}

Tensor by_layout(const Tensor& values, const GridLine& from, const GridLine& to) {
  if (from.is_periodic()) return resample(values.t(), to.points).t();
  if (from.layout != PointLayout::centres) return by_quintics(values, from, to);
  return to.points > from.points ? values.repeat_interleave(to.points / from.points, 0)
                                 : values.unflatten(0, {to.points, -1}).mean(1);
}

Tensor by_cell_means(const Tensor& values, const GridLine& from, const GridLine& to) {
  if (from.points % to.points == 0) return values.unflatten(0, {to.points, -1}).mean(1);
  // The monotonised central slope, which is zero in the first and last cells.
  const Tensor steps = at::constant_pad_nd(values.diff(1, 0), {0, 0, 1, 1});
  const Tensor before = steps.slice(0, 0, -1);
  const Tensor after = steps.slice(0, 1);
  const Tensor slopes =
      ((before + after) / 2)
          .clamp(2 * before.maximum(after).clamp_max(0), 2 * before.minimum(after).clamp_min(0));
  // The integral up to each new face.
  const Tensor faces = at::arange(to.points + 1, at::kDouble) * from.points / to.points;
  const Tensor cell = faces.to(at::kLong).clamp_max(from.points - 1);
  const Tensor t = (faces - cell).unsqueeze(1);
  const Tensor integrals =
      values.cumsum(0).index_select(0, cell) +
      (t - 1) * (values.index_select(0, cell) + t / 2 * slopes.index_select(0, cell));
  return integrals.diff(1, 0) * (static_cast<double>(to.points) / static_cast<double>(from.points));
}

Tensor by_cubics(const Tensor& values, const GridLine& from, const GridLine& to) {
  return Interpolation(from, to.coordinates(), 0, 4)(values);
}

Tensor by_quintics(const Tensor& values, const GridLine& from, const GridLine& to) {
  return Interpolation(from, to.coordinates(), 0, 6)(values);
}

Tensor by_splines(const Tensor& values, const GridLine& from, const GridLine& to) {
  if (from.points <= 4) return by_cubics(values, from, to);  // The spline is one polynomial.
  const Tensor y = values.contiguous();
  const Tensor m = spline_moments(y);
  const Tensor index = (to.coordinates() - from.min) / from.spacing() - from.position(0);
  const Tensor i = index.floor().clamp(0, from.points - 2).to(at::kLong);
  const Tensor t = (index - i).unsqueeze(1);
  const Tensor s = 1 - t;
  // s y_i + t y_{i+1} + (s^3 - s) m_i + (t^3 - t) m_{i+1}
  return (y.index_select(0, i) * s)
      .addcmul_(y.index_select(0, i + 1), t)
      .addcmul_(m.index_select(0, i), s.pow(3) - s)
      .addcmul_(m.index_select(0, i + 1), t.pow(3) - t);
}

Tensor by_sines(const Tensor& values, const GridLine& from, const GridLine& to) {
  const int64_t n = from.points;
  const auto straight = [&](int64_t count) {
    const Tensor x = unit_nodes(count);
    return at::outer(1 - x, values[0]) + at::outer(x, values[-1]);
  };
  // b_k = (2 / (n - 1)) sum_j (u_j - straight_j) sin(k pi x_j)
  const int64_t modes = std::min(n, to.points) - 2;
  const Tensor series = sines(n, modes).t().mm(values - straight(n)) * (2.0 / (n - 1));
  return straight(to.points) + sines(to.points, modes).mm(series);
}

Tensor transfer(const Tensor& values, const BoxGrid& from, const BoxGrid& to, int64_t first,
                LineTransfer method) {
  Tensor moved = values;
  for (int64_t a = 0; a < std::ssize(from.lines); ++a) {
    if (from.lines[a] == to.lines[a]) continue;
    const Tensor rows = moved.movedim(first + a, 0);
    std::vector<int64_t> shape = rows.sizes().vec();
    shape.front() = to.lines[a].points;
    moved = method(rows.reshape({rows.size(0), -1}), from.lines[a], to.lines[a])
                .reshape(shape)
                .movedim(0, first + a);
  }
  return moved.contiguous();
}

Tensor resample(const Tensor& fields, int64_t points) {
  const int64_t n = fields.size(-1);
  if (points == n) return fields;
  const Tensor source = fields.contiguous();
  std::vector<int64_t> shape = source.sizes().vec();
  shape.back() = points;
  Tensor target = at::empty(shape, at::kDouble);

  RealFft from({n});
  RealFft to({points});
  const std::span<const Complex> given = from.spectrum();
  const std::span<Complex> kept = to.spectrum();
  const int64_t coarse = std::min(n, points);
  const double scale = static_cast<double>(points) / static_cast<double>(n);
  for (int64_t row = 0; row < source.numel() / n; ++row) {
    from.forward({source.const_data_ptr<double>() + row * n, static_cast<std::size_t>(n)});
    std::ranges::fill(kept, 0);
    for (int64_t j = 0; j <= coarse / 2; ++j) kept[j] = scale * given[j];
    if (coarse % 2 == 0) kept[coarse / 2] = (points > n ? 0.5 : 2.0) * kept[coarse / 2].real();
    to.inverse({target.data_ptr<double>() + row * points, static_cast<std::size_t>(points)});
  }
  return target;
}

}  // namespace residua
