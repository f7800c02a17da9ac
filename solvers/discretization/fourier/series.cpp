#include "solvers/discretization/fourier/series.hpp"

#include <algorithm>
#include <numbers>

namespace residua {
namespace {

/// The least multiple of some points that tells the modes of a band apart.
int64_t oversampling(int64_t top, int64_t points) {
  return std::max<int64_t>(1, (2 * top + points - 1) / points);
}

}  // namespace

std::vector<int64_t> mode_shape(const Band& band) {
  std::vector<int64_t> shape = band;
  for (int64_t& extent : shape) extent = 2 * extent + 1;
  shape.back() = band.back() + 1;
  return shape;
}

Band band_of(const Tensor& series, std::size_t axes) {
  Band band = series.sizes().slice(series.dim() - axes).vec();
  for (int64_t& top : band) top /= 2;
  band.back() = series.size(-1) - 1;
  return band;
}

Band whole_band(at::IntArrayRef points) {
  Band band = points.vec();
  for (int64_t& top : band) top /= 2;
  return band;
}

// Both make the dimension contiguous. Otherwise MKL rounds a lone case differently from a batch.

Tensor series_along(const Tensor& values, int64_t top, int64_t dimension) {
  const int64_t n = values.size(dimension);
  const Tensor all =
      at::fft_fft(values.movedim(dimension, -1).contiguous(), std::nullopt, -1, "forward");
  if (2 * top == n) all.select(-1, top).mul_(0.5);
  return at::cat({all.narrow(-1, n - top, top), all.narrow(-1, 0, top + 1)}, -1)
      .movedim(-1, dimension);
}

Tensor values_along(const Tensor& series, int64_t points, int64_t dimension) {
  const Tensor lines = series.movedim(dimension, -1);
  const int64_t top = lines.size(-1) / 2;
  const int64_t stride = oversampling(top, points);
  std::vector<int64_t> shape = lines.sizes().vec();
  shape.back() = stride * points;
  const Tensor all = lines.new_zeros(shape);
  all.narrow(-1, 0, top + 1).copy_(lines.narrow(-1, top, top + 1));
  all.narrow(-1, stride * points - top, top).add_(lines.narrow(-1, 0, top));
  return at::fft_ifft(all, std::nullopt, -1, "forward")
      .slice(-1, 0, std::nullopt, stride)
      .movedim(-1, dimension);
}

Tensor series_of(const Tensor& values, const Band& band) {
  Tensor series = at::fft_rfft(values, std::nullopt, -1, "forward").narrow(-1, 0, band.back() + 1);
  if (2 * band.back() == values.size(-1)) series.select(-1, -1).mul_(0.5);
  for (int64_t a = 0; a + 1 < std::ssize(band); ++a) {
    series = series_along(series, band[a], a - std::ssize(band));
  }
  return series;
}

Tensor values_of(const Tensor& series, at::IntArrayRef points) {
  Tensor lines = series;
  for (int64_t a = 0; a + 1 < std::ssize(points); ++a) {
    lines = values_along(lines, points[a], a - std::ssize(points));
  }
  const int64_t top = series.size(-1) - 1;
  const int64_t stride = oversampling(top, points.back());
  if (2 * top == stride * points.back()) {
    // The transform counts this mode once.
    const Tensor shortest = lines.slice(-1, top);
    lines = at::cat({lines.slice(-1, 0, top), shortest + shortest.conj_physical()}, -1);
  }
  return at::fft_irfft(lines, stride * points.back(), -1, "forward")
      .slice(-1, 0, std::nullopt, stride);
}

Tensor in_band(const Tensor& series, const Band& band) {
  const Band given = band_of(series, band.size());
  if (given == band) return series;
  std::vector<int64_t> margins;
  for (auto a = std::ssize(band) - 1; a >= 0; --a) {
    margins.insert(margins.end(), 2, band[a] - given[a]);
  }
  margins.front() = 0;
  return at::constant_pad_nd(series, margins);
}

Tensor mode_numbers(const Band& band, std::size_t axis) {
  std::vector<int64_t> shape(band.size() + 1, 1);
  shape[axis + 1] = -1;
  return at::arange(axis + 1 < band.size() ? -band[axis] : 0, band[axis] + 1, at::kDouble)
      .view(shape);
}

Tensor share_of_band(const Band& band, const Band& edge) {
  Tensor share = at::zeros({}, at::kDouble);
  for (std::size_t a = 0; a < band.size(); ++a) {
    share = share.maximum(mode_numbers(band, a).abs() / std::max<int64_t>(edge[a], 1));
  }
  return share;
}

Tensor derivative_symbol(const Band& band, const BoxGrid& box, const MultiIndex& orders) {
  const int order = total_order(orders) - orders[0];
  Tensor symbol = at::full({}, order % 4 < 2 ? 1 : -1, at::kDouble);
  for (std::size_t a = 0; a < band.size(); ++a) {
    if (orders[a + 1] == 0) continue;
    const Tensor k = mode_numbers(band, a) * (2 * std::numbers::pi / box.lines[a].length());
    for (int n = 0; n < orders[a + 1]; ++n) symbol = symbol * k;
  }
  return order % 2 == 0 ? symbol : at::complex(at::zeros_like(symbol), symbol);
}

Tensor power_of(const Tensor& series) {
  Tensor power = at::real(series).square();
  if (series.is_complex()) power.add_(at::imag(series).square());
  power.slice(-1, 1).mul_(2);
  return power;
}

}  // namespace residua
