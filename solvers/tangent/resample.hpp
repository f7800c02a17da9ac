#pragma once

#include "core/tensor.hpp"

namespace residua {

/// Periodic fields on another number of points, by padding their Fourier series with zeros or by
/// truncating it. Padding splits an even grid's Nyquist coefficient equally between the modes
/// +n/2 and -n/2, and truncation joins them again. Shapes: [..., n] -> [..., points], float64.
Tensor resample(const Tensor& fields, int64_t points);

}  // namespace residua
