#pragma once
// What tasks take of a site's time and memory.

#include <map>

#include "jobs/slurm/site.hpp"
#include "jobs/study/plan.hpp"
#include "jobs/study/shards.hpp"

namespace residua {

/// Rough seconds on one of the site's ranks.
double seconds_on(const Site& site, const Task& task);

/// The most that the jobs of a stage hold at once, in bytes.
struct StageMemory {
  double node = 0;
  double gpu = 0;
  /// The task that takes most of each.
  const Task* largest = nullptr;
  const Task* largest_on_gpu = nullptr;
};

/// The ranks of a node are taken to work on a shard's largest tasks at the same time.
StageMemory memory_of(const ShardStage& stage, const Plan& plan, const Site& site);

/// In SLURM's units: "1.5G".
std::string describe_gigabytes(double bytes);

/// What a submission's stages lack: memory, or the time that their jobs and requeues allow.
class Shortages {
 public:
  /// The stage's durations are in the site's seconds.
  void add(const ShardStage& stage, const Plan& plan, const Site& site);
  /// Throws InputError for the worst shortage of each kind, so that its remedies serve all stages.
  void require_none() const;

 private:
  enum class Kind { node_memory, gpu_memory, time, requeues };

  void note(Kind kind, double needed, double given, const Fault& fault);
  void add_times(const ShardStage& stage, const Plan& plan, const Site& site);

  /// What is needed over what is given, and the fault.
  std::map<Kind, std::pair<double, Fault>> worst_;
};

/// Throws InputError if the site has GPUs that this program cannot use.
void require_build_for(const Site& site);

}  // namespace residua
