#pragma once

#include "solvers/tangent/periodic/model.hpp"

namespace residua {

struct MarchPlan {
  Band band{};
  std::vector<int64_t> points{};
  int64_t steps = 0;
  /// Whether every frame is kept, and not the last alone. The steps must then end on them.
  bool keeps_all_frames = false;
  /// The rate at which a hyperviscosity damps the edge of the band.
  double damping = 0;
  at::TensorOptions real{};  ///< The device, and the precision.
};

/// Solves some cases on a device, a few at a time so that a CPU works within its cache. It gives
/// the series of the stored fields in each frame that is kept, and in one frame more the largest
/// parts that each coefficient was seen to have on the way. A case that blew up is not finite.
///
/// It waits for the device at the end, and once in a thousand steps to see whether any case is
/// left. Shape: [cases, frames + 1, stored, modes], complex128, on the CPU.
Tensor march(const PeriodicModel& model, const PeriodicData& data, const MarchPlan& plan);

/// Some of the cases.
PeriodicData select_cases(PeriodicData data, const std::vector<int64_t>& cases);

}  // namespace residua
