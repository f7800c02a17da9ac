#pragma once

#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// Fourier resampling between a periodic grid and the one with twice its points along every axis.
/// Doubling splits the Nyquist coefficient equally. Halving is its adjoint, and so truncates the
/// series as an inverse real FFT of half the length does.
///
/// The grid's axes lead, as in [x, y, batch, channel], so that each axis takes one large matrix
/// product or a few. All operations are differentiable.
class Resampler {
 public:
  /// `grid` is the coarser one. For fields of float64 on the CPU.
  explicit Resampler(at::IntArrayRef grid);

  /// The same for fields of another type or device.
  Resampler to(const at::TensorOptions& options) const;

  Tensor doubled(Tensor h) const;
  Tensor halved(Tensor h) const;
  /// halved(LeakyReLU(doubled(h))) with slope 0.1, which aliases less than LeakyReLU(h).
  Tensor activated(const Tensor& h) const;

 private:
  std::vector<Tensor> doubling_;  // For each axis of n points, [2 n, n].
};

}  // namespace residua
