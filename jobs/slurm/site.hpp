#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/value.hpp"

namespace residua {

/// How jobs are to run on one cluster. An empty text leaves the choice to SLURM.
struct Site {
  std::string cluster{};
  std::string account{};
  std::string partition{};
  std::string cpu_partition{};
  std::string analysis_partition{};
  std::string time{};    ///< As sbatch reads it.
  std::string memory{};  ///< Per node.
  std::string gpus{};    ///< Per node: "2" or "a100:2".
  /// Whether the tasks that can are to compute on GPUs, however those are asked for.
  bool uses_gpus = false;
  double gpu_memory = 0;  ///< The bytes of one GPU, or 0 if they are not known.
  int64_t nodes = 1;
  int64_t tasks_per_node = 1;
  int64_t cpus_per_task = 1;
  int64_t threads = 1;  ///< Of each rank.
  /// How many of the cores on which the tasks' costs were measured one core, or one GPU, is worth.
  double core_speed = 1;
  double gpu_speed = 50;
  /// The words before the program's name.
  std::vector<std::string> launcher{};
  std::vector<std::string> modules{};
  /// Lines of shell, which run after the modules are loaded.
  std::vector<std::string> setup{};
  /// Each is the rest of an #SBATCH line.
  std::vector<std::string> directives{};
  /// The same, for the jobs that hold GPUs alone.
  std::vector<std::string> gpu_directives{};
  int64_t array_cap = 100;
  int64_t throttle = 0;  ///< 0 for none.
  int64_t signal_lead = 120;
  int64_t max_requeues = 100;
  int64_t max_restarts = 10;

  int64_t ranks() const { return nodes * tasks_per_node; }
  /// `time` in seconds, or 0 if it is no limit.
  int64_t time_limit() const;
  /// The bytes that a job has on each node, or 0 if that is left to SLURM.
  double memory_limit() const;
  /// If `gpus` or a directive says.
  std::optional<int64_t> gpus_per_node() const;
  /// For the jobs that hold no GPU.
  Site without_gpus() const;
};

/// Checks a site file's table completely. The environment may give a cluster, GPUs, time and
/// memory. `threads` is the default of `cpus_per_task`. Throws InputError.
Site read_site(Value table, int64_t threads = 1);

}  // namespace residua
