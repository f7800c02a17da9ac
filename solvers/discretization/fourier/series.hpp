#pragma once
// Truncated Fourier series of real periodic fields, many at a time and on any device:
//
//     u(x) = sum_k c_k exp(2 pi i k.x / length),    |k_a| <= K_a.
//
// The last dimensions of a series hold its modes. Along the last axis k runs from 0 to K, since the
// others are conjugates, and along any other from -K to K. There is at least one axis.

#include <vector>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// K along each axis.
using Band = std::vector<int64_t>;

std::vector<int64_t> mode_shape(const Band& band);
Band band_of(const Tensor& series, std::size_t axes);
/// What interpolates so many points. The shortest wave of an even number is a cosine.
Band whole_band(at::IntArrayRef points);

/// The band's part of the series through some values, of which there are at least 2 K per axis.
/// Shapes: [..., points] -> [..., modes].
Tensor series_of(const Tensor& values, const Band& band);
/// A series at any number of even points. Shapes: [..., modes] -> [..., points].
Tensor values_of(const Tensor& series, at::IntArrayRef points);
/// The same two along one dimension, which is not that of the last axis. All is complex.
Tensor series_along(const Tensor& values, int64_t top, int64_t dimension);
Tensor values_along(const Tensor& series, int64_t points, int64_t dimension);

/// Truncated, or padded with zeros.
Tensor in_band(const Tensor& series, const Band& band);

// The rest are float64 or complex128, on the CPU, and broadcast to [1, modes].

/// k_a.
Tensor mode_numbers(const Band& band, std::size_t axis);
/// max_a |k_a| / K_a for the K of `edge`.
Tensor share_of_band(const Band& band, const Band& edge);
/// What a derivative multiplies each coefficient by, which is real at even orders. Time is axis 0.
Tensor derivative_symbol(const Band& band, const BoxGrid& box, const MultiIndex& orders);

/// What each mode adds to the mean square of a field, its conjugate included. Shapes: the same.
Tensor power_of(const Tensor& series);

}  // namespace residua
