#pragma once

#include "operators/network.hpp"

namespace residua {

/// The network of "Fourier Neural Operator for Parametric Partial Differential Equations", on a
/// 1D or 2D grid, taken as periodic: a pointwise lift to `width` channels, `depth` layers
///
///     h <- GELU(IFFT(R FFT(h)) + h W + b)
///
/// in which R mixes the channels of each of the lowest `modes` modes and drops the rest, and a
/// pointwise head with `head_width` GELU units. In 2D it keeps the modes 0 to `modes` - 1 along x,
/// with their conjugates, and -`modes` to `modes` - 1 along y.
std::unique_ptr<OperatorNetwork> read_fno(const Settings& settings, const Signature& signature);

}  // namespace residua
