#include "solvers/discretization/grid_map.hpp"

#include <algorithm>

#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

GridMap::Line interpolating_line(const GridLine& from, const GridLine& to, int width, int order) {
  const Interpolation polynomials(from, to.coordinates(), order, width + order);
  const auto points = polynomials.points().accessor<int64_t, 2>();
  const auto weights = polynomials.weights().accessor<double, 2>();
  GridMap::Line line{.from_points = from.points};
  for (int64_t i = 0; i < to.points; ++i) {
    for (int64_t k = 0; k < points.size(0); ++k) {
      if (weights[k][i] == 0) continue;
      line.sources.push_back(points[k][i]);
      line.weights.push_back(weights[k][i]);
    }
    line.starts.push_back(std::ssize(line.sources));
  }
  return line;
}

/// The transpose of linear interpolation, with each row's sum made one.
GridMap::Line averaging_line(const GridLine& from, const GridLine& to) {
  const GridMap::Line hats = interpolating_line(to, from, 2, 0);
  std::vector<std::vector<std::pair<int64_t, double>>> rows(to.points);
  for (int64_t i = 0; i < from.points; ++i) {
    for (int64_t k = hats.starts[i]; k < hats.starts[i + 1]; ++k) {
      rows[hats.sources[k]].emplace_back(i, hats.weights[k]);
    }
  }
  if (!to.is_periodic()) {
    rows.front() = {{0, 1}};
    rows.back() = {{from.points - 1, 1}};
  }
  GridMap::Line line{.from_points = from.points};
  for (const auto& row : rows) {
    double sum = 0;
    for (const auto& [source, weight] : row) sum += weight;
    for (const auto& [source, weight] : row) {
      line.sources.push_back(source);
      line.weights.push_back(weight / sum);
    }
    line.starts.push_back(std::ssize(line.sources));
  }
  return line;
}

Tensor mapped_along(const GridMap::Line& line, const Tensor& values, int64_t dimension) {
  std::vector<int64_t> shape = values.sizes().vec();
  const int64_t points = shape[dimension] = std::ssize(line.starts) - 1;
  const int64_t inner = c10::multiply_integers(values.sizes().slice(dimension + 1));
  Tensor mapped = at::empty(shape, at::kDouble);
  const double* in = values.const_data_ptr<double>();
  double* out = mapped.data_ptr<double>();
  for (const double* end = in + values.numel(); in != end; in += line.from_points * inner) {
    for (int64_t i = 0; i < points; ++i, out += inner) {
      const int64_t last = line.starts[i + 1];
      if (inner < 4) {
        for (int64_t j = 0; j < inner; ++j) {
          double sum = 0;
          for (int64_t k = line.starts[i]; k < last; ++k) {
            sum += line.weights[k] * in[line.sources[k] * inner + j];
          }
          out[j] = sum;
        }
        continue;
      }
      std::fill_n(out, inner, 0);
      for (int64_t k = line.starts[i]; k < last; ++k) {
        const double* row = in + line.sources[k] * inner;
        const double weight = line.weights[k];
#pragma omp simd
        for (int64_t j = 0; j < inner; ++j) out[j] += weight * row[j];
      }
    }
  }
  return mapped;
}

}  // namespace

GridMap GridMap::interpolating(const BoxGrid& from, const BoxGrid& to, int width,
                               std::span<const int> orders) {
  GridMap map;
  for (std::size_t a = 0; a < from.lines.size(); ++a) {
    map.lines_.push_back(
        interpolating_line(from.lines[a], to.lines[a], width, orders.empty() ? 0 : orders[a]));
  }
  return map;
}

GridMap GridMap::averaging(const BoxGrid& from, const BoxGrid& to) {
  GridMap map;
  for (std::size_t a = 0; a < from.lines.size(); ++a) {
    map.lines_.push_back(averaging_line(from.lines[a], to.lines[a]));
  }
  return map;
}

Tensor GridMap::operator()(const Tensor& values) const {
  if (lines_.empty()) return values.clone();
  // The last line is the slowest to map, so its turn comes when the values are fewest.
  const bool grows = std::ssize(lines_[0].starts) - 1 > lines_[0].from_points;
  Tensor mapped = values.contiguous();
  for (int64_t k = 0; k < std::ssize(lines_); ++k) {
    const int64_t a = grows ? std::ssize(lines_) - 1 - k : k;
    mapped = mapped_along(lines_[a], mapped, a);
  }
  return mapped;
}

}  // namespace residua
