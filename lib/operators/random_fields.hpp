#pragma once
// What the input generators draw. Each field has independent standard normal coefficients, which
// depend on the stream and the number of modes but not on the grid, and is scaled to unit RMS.

#include <cmath>

#include "core/random.hpp"

namespace residua {

/// The values that a scalar input may take.
struct InputRange {
  double low;
  double high;

  double uniform(RandomStream& random) const { return std::lerp(low, high, random.uniform()); }
  double log_uniform(RandomStream& random) const {
    return low * std::pow(high / low, random.uniform());
  }
  /// The linear map of this range onto [-1/2, 1/2].
  Tensor centred(const Tensor& value) const { return (value - low) / (high - low) - 0.5; }
};

/// s(K): the sines and cosines of j = 1..K waves in a period, damped by 1/j, at more than 2K
/// equally spaced points. Shape: [points].
Tensor random_series(RandomStream random, int64_t modes, int64_t points);

enum class HalfWave { sine, cosine };

/// Sin(K) or Cos(K): the products sin(j pi x) sin(l pi y), or those of cosines, for j, l = 1..K,
/// damped by 1/sqrt(j^2 + l^2), at the nodes of the unit square. Shape: [nodes, nodes].
Tensor random_products(RandomStream random, HalfWave wave, int64_t modes, int64_t nodes);

/// The matrix that takes a sine or cosine series from `from` nodes of [0, 1] to `to` nodes, which
/// are no more. It is exact up to mode `to` - 2, and drops the rest. Shape: [to, from].
Tensor series_restriction(HalfWave wave, int64_t from, int64_t to);

}  // namespace residua
