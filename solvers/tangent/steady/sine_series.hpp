#pragma once

#include <array>

#include "core/tensor.hpp"

namespace residua {

/// A field on nodes, the boundary included, on other numbers of nodes. Along each axis it is taken
/// as the straight line between its two ends plus a sine series, which is padded with zeros or
/// truncated. So a wall that is zero stays exactly zero, one that is not stays visible, and
/// truncation undoes padding. Shapes: [nx, ny] -> `points`, float64.
Tensor resample_sines(const Tensor& field, std::array<int64_t, 2> points);

}  // namespace residua
