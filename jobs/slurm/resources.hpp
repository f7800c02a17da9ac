#pragma once
// What tasks take of a site's time and memory.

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

/// Throws InputError if a stage needs more memory than the site gives, or more time than its jobs
/// and their requeues allow. Its durations are in the site's seconds.
void require_fit(const ShardStage& stage, const Plan& plan, const Site& site);

/// Throws InputError if the site has GPUs that this program cannot use.
void require_build_for(const Site& site);

}  // namespace residua
