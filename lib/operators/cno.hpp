#pragma once

#include "operators/network.hpp"

namespace residua {

/// A small network after "Convolutional Neural Operators for robust and accurate learning of PDEs",
/// on a 1D or 2D grid. Level l has `widths[l]` channels, on a grid halved l times.
///
///     h_0 = conv(input)
///     h_l = act(conv(halve(h_{l-1})))        for l = 1..L
///     h   = h_L, and `blocks` times h <- h + conv(act(conv(h)))
///     h  <- act(conv([double(h), h_l]))      for l = L-1..0
///     output = conv(h)
///
/// Here act(h) = halve(LeakyReLU(double(h))) with slope 0.1, and resampling pads or truncates the
/// Fourier series. Convolutions span `kernel` points an axis: circular in 1D, zero-padded in 2D.
std::unique_ptr<OperatorNetwork> read_cno(const Settings& settings, const Signature& signature);

}  // namespace residua
