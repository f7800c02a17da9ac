#pragma once

#include "core/tensor.hpp"

namespace residua {

/// The largest relative difference between a device's results and the CPU's, for a small PirateNet:
/// its jets in several shapes, its gradient, and a few repeated products with its Jacobian. That
/// runs every kernel, the batched layers and both kinds of graph. A convolution and its gradients
/// show TF32. NaN if a result is.
double difference_from_cpu(at::Device device, at::ScalarType type);

/// Throws std::runtime_error, with a remedy, unless a device computes what the CPU does.
void require_sound_device(at::Device device);

}  // namespace residua
