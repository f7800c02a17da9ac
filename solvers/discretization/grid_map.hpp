#pragma once

#include <span>
#include <vector>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// A linear map of values on one grid to another over the same axes, line by line. It is built
/// once, and then costs little on however small a grid.
class GridMap {
 public:
  /// Entry k of point i along a line is at `starts[i] + k`.
  struct Line {
    int64_t from_points = 0;
    std::vector<int64_t> starts{0};
    std::vector<int64_t> sources{};
    std::vector<double> weights{};
  };

  /// A derivative, with these orders along the lines if there are any, of the polynomials through
  /// `width` points and as many more as that order.
  static GridMap interpolating(const BoxGrid& from, const BoxGrid& to, int width,
                               std::span<const int> orders = {});
  /// To a coarser even grid, by hat-shaped means. A wall takes only its own values.
  static GridMap averaging(const BoxGrid& from, const BoxGrid& to);

  const std::vector<Line>& lines() const { return lines_; }

  /// Shapes: [from, ...] -> [to, ...], float64.
  Tensor operator()(const Tensor& values) const;

 private:
  std::vector<Line> lines_;
};

}  // namespace residua
