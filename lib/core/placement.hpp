#pragma once
// Which part of a machine one process takes.

#include <optional>

namespace residua {

/// The GPU of the process numbered `local_rank` on its machine, among those that it sees, or none.
/// Processes take them in turn, so one that a launcher has shown a single GPU takes that.
std::optional<int> gpu_for(int local_rank, int visible_gpus);

/// The limits on a process's use of the cores. An absent one does not apply.
struct CpuLimits {
  /// The cores that it may run on, each divided by the number of ranks that may run on it.
  double affinity = 1;
  /// The ranks on its machine, which share `granted_to_node` and `quota`.
  int local_ranks = 1;
  /// By SLURM, which need not bind a process to what it grants.
  std::optional<double> granted_to_rank{};
  std::optional<double> granted_to_node{};
  /// The cores' worth of time that its control group may use, as in a container.
  std::optional<double> quota{};
};

/// The whole cores within all limits, and at least one.
int threads_for(const CpuLimits& limits);

}  // namespace residua
