#pragma once

#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// A device that keeps a GPU's rules on any machine: an operation that mixes its tensors with the
/// host's throws, and whatever would wait for a GPU is noted. Unlike LibTorch's meta device it
/// computes, so results can be compared, and code can branch on what it reads back.
class SimulatedDevice {
 public:
  SimulatedDevice();

  /// It borrows a type that LibTorch has no kernels for, and that autograd expects no streams of.
  at::Device device() const { return {at::kIPU, 0}; }
  /// The operations that would have waited, since the last call.
  std::vector<std::string> take_waits() const;
};

}  // namespace residua
