#pragma once

#include <vector>

#include "equation/problem.hpp"
#include "solvers/common/fft.hpp"

namespace residua {

/// One coefficient per mode of a FourierGrid, scaled as by RealFft.
using Spectrum = std::vector<Complex>;

/// Fourier collocation in the space axes of a problem whose first axis is time. An axis with walls
/// is extended to twice its length, and its fields are odd about the walls. With no space axes,
/// there is one point and one mode.
class FourierGrid {
 public:
  /// `intervals` is the number of cells across the domain, along each axis of space.
  FourierGrid(const Problem& problem, int64_t intervals);
  /// The same with a number of its own for each axis of space.
  FourierGrid(const Problem& problem, const std::vector<int64_t>& intervals);

  int64_t modes() const { return fft_.modes(); }

  /// The collocation points at time t, those of the extension included. The next call reuses the
  /// tensor. Shape: [points, axes].
  const Tensor& points(double t);
  /// Appends values that expressions read as further coordinates. Shape: [points, k].
  void add_columns(const Tensor& columns);

  /// What differentiating in space multiplies each coefficient by: prod_a (i k_a)^orders[a].
  Spectrum symbol(const MultiIndex& orders) const;

  /// The odd extension of a field from the domain, whatever it holds beyond. Shapes: [points].
  Tensor extend(const Tensor& values) const;

  /// The spectrum of a field, made exactly odd so that rounding errors cannot grow an even part.
  /// Shape of `values`: [points].
  Spectrum analyse(const Tensor& values);

  /// The Fourier series at the collocation points. Shape: [points].
  Tensor synthesise(const Spectrum& spectrum);

  /// The Fourier series on the problem's grid. Shape: that grid's, without time.
  Tensor sample(const Spectrum& spectrum);

 private:
  /// One axis of space, after extension.
  struct Ring {
    int64_t points = 1;
    double period = 1;
    bool odd = false;
    int64_t samples = 1;        ///< The points of the problem's grid.
    int64_t sample_period = 1;  ///< The cells of that grid in one period.
  };

  static std::vector<Ring> rings_of(const Problem& problem, const std::vector<int64_t>& intervals);
  std::vector<int64_t> along_rings(int64_t Ring::* extent) const;

  std::vector<Ring> rings_;
  RealFft fft_;
  RealFft sample_fft_;
  std::vector<MultiIndex> waves_;  ///< Each mode's signed number along each ring.
  /// For each odd ring, where each mode's mirror image is stored.
  std::vector<std::vector<int64_t>> images_;
  Tensor points_;
};

}  // namespace residua
