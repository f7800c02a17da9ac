#include "core/placement.hpp"

#include <algorithm>

namespace residua {

std::optional<int> gpu_for(int local_rank, int visible_gpus) {
  if (visible_gpus < 1) return std::nullopt;
  return local_rank % visible_gpus;
}

int threads_for(const CpuLimits& limits) {
  double cores = std::min(limits.affinity, limits.granted_to_rank.value_or(limits.affinity));
  for (const std::optional<double>& shared : {limits.granted_to_node, limits.quota}) {
    if (shared) cores = std::min(cores, *shared / limits.local_ranks);
  }
  constexpr double rounding = 1e-6;  // Six thirds of a core are two.
  return std::max(1, static_cast<int>(cores + rounding));
}

}  // namespace residua
