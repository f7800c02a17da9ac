#pragma once

#include "operators/network.hpp"

namespace residua {

/// The network of "Fourier Neural Operator for Parametric Partial Differential Equations", on a
/// periodic 1D grid: a pointwise lift to `width` channels, `depth` layers
///
///     h <- GELU(IFFT(R FFT(h)) + h W + b)
///
/// in which R mixes the channels of each of the lowest `modes` modes and drops the rest, and a
/// pointwise head with `head_width` GELU units.
std::unique_ptr<OperatorNetwork> read_fno(const Settings& settings, const Signature& signature);

}  // namespace residua
