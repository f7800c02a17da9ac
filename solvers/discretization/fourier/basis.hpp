#pragma once

#include <optional>
#include <vector>

#include "solvers/discretization/fft.hpp"
#include "solvers/discretization/grid.hpp"

namespace residua {

/// A mode's signed number along each line.
using ModeNumbers = std::array<int, max_grid_axes>;

/// One coefficient per mode of a FourierBasis, scaled as by RealFft.
using Spectrum = std::vector<Complex>;

/// The Fourier modes of a grid in space. A line with walls is extended to twice its length, and its
/// fields are odd about the walls. Without lines, there is one point and one mode.
class FourierBasis {
 public:
  explicit FourierBasis(const BoxGrid& grid);

  int64_t modes() const { return fft_.modes(); }
  /// The collocation points, those of the extension included. It is periodic.
  const BoxGrid& grid() const { return grid_; }

  /// What a derivative multiplies each coefficient by: prod_a (i k_a)^order. Time is axis 0.
  Spectrum symbol(const MultiIndex& orders) const;
  /// Whether the two-thirds rule keeps a mode: 3 |j| < n along every axis.
  bool is_within_two_thirds(int64_t mode) const;

  /// The odd extension of a field from the domain, whatever it holds beyond. Shapes: [points].
  Tensor extend(const Tensor& values) const;

  /// What `analyse` fills, and `synthesise` reads and spoils.
  std::span<Complex> spectrum() { return fft_.spectrum(); }
  /// Returns `spectrum`, made exactly odd so that rounding errors cannot grow an even part.
  std::span<Complex> analyse(std::span<const double> values);
  /// The Fourier series at the collocation points.
  void synthesise(std::span<double> values) { fft_.inverse(values); }
  /// The Fourier series on any even grid over the domain. Shape: that grid's.
  Tensor sample(const Spectrum& spectrum, const BoxGrid& target);

 private:
  BoxGrid grid_;
  std::vector<int64_t> shape_;  // The grid's, or [1].
  std::vector<bool> is_odd_;    // By line.
  RealFft fft_;
  std::vector<ModeNumbers> waves_;
  /// For each odd line, where each mode's mirror image is stored.
  std::vector<std::vector<int64_t>> images_;
  std::vector<int64_t> sample_shape_;
  std::optional<RealFft> sample_fft_;
};

}  // namespace residua
