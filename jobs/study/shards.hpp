#pragma once

#include <cstddef>
#include <vector>

#include "dispatch/task_queue.hpp"

namespace residua {

/// The tasks of one job.
struct Shard {
  std::vector<std::size_t> tasks{};  ///< Ascending.
  /// A lower bound of its duration, in units of cost: the work per rank, or the longest chain.
  double duration = 0;
};

/// Shards that can run at once, longest first.
using ShardStage = std::vector<Shard>;

struct ShardLimits {
  std::size_t shards = 1;  ///< At most, in one stage.
  std::size_t ranks = 1;   ///< Tasks that one job runs at once.
};

/// Splits the unfinished tasks into stages of shards. Each lies in one shard, and all that it needs
/// is finished, in that shard, or in an earlier stage. All of a stage need a GPU, or none.
///
/// Tasks are put in levels, each task as late as it can go. A stage takes level after level while
/// that lasts at most half as long again as a stage per level would. Within a stage, the groups of
/// tasks that need each other go, largest first, to the shard with least work. A stage has no more
/// shards than shorten it. Takes O(n log n + edges).
std::vector<ShardStage> split_into_shards(const std::vector<TaskNode>& tasks, ShardLimits limits);

}  // namespace residua
