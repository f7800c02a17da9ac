#pragma once
// Tensor products of B-splines, after de Boor's A Practical Guide to Splines.

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// The B-splines of one degree, at most 3, on knots whose ends are repeated degree + 1 times.
struct SplineBasis {
  int degree = 0;
  std::vector<double> knots{};

  int64_t size() const { return std::ssize(knots) - degree - 1; }
  /// The first of the degree + 1 that are not zero at x, or at the nearer end.
  int64_t first_at(double x) const;
  /// The values of those.
  std::array<double, 4> values_at(double x, int64_t first) const;
};

class Spline {
 public:
  /// Through values on a grid of increasing nodes. Of degree 0, it changes midway between nodes; of
  /// degree 3, its ends are not-a-knot. Too few nodes lower the degree along their axis.
  /// Shapes: [n_a] each, [n_0, n_1, ...], float64.
  Spline(const std::vector<Tensor>& nodes, const Tensor& values, int degree);

  const std::vector<SplineBasis>& bases() const { return bases_; }
  const Tensor& coefficients() const { return coefficients_; }

  /// Along an axis whose degree is not zero.
  Spline derivative(int axis) const;

  /// Beyond its ends it continues for a thousandth of its length, and is then level.
  double operator()(std::span<const double> point) const;
  /// The least and the greatest coefficient that bears on a box, between which its values lie.
  std::pair<double, double> hull(std::span<const double> lower,
                                 std::span<const double> upper) const;

 private:
  std::vector<SplineBasis> bases_;
  Tensor coefficients_;  // Contiguous.
};

}  // namespace residua
