#pragma once

#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// A device that keeps a GPU's rules on any machine: an operation that mixes its tensors with the
/// host's throws, and whatever would wait for a GPU is noted. Unlike LibTorch's meta device it
/// computes, so results can be compared, and code can branch on what it reads back. It records
/// graphs as CUDA does: a replay sees the tensors and the numbers of the recording, which must not
/// have waited or uploaded.
class SimulatedDevice {
 public:
  SimulatedDevice();

  /// It borrows a type that LibTorch has no kernels for, and that autograd expects no streams of.
  at::Device device() const { return {at::kIPU, 0}; }
  /// The operations that would have waited, since the last call.
  std::vector<std::string> take_waits() const;
  /// The operations outside graphs, and the replays, since the last call.
  int64_t take_launches() const;
  /// From now on every operation fails, as on a GPU after an illegal access.
  void break_down() const;
};

}  // namespace residua
