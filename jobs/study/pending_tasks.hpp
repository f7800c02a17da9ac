#pragma once

#include <map>
#include <string>
#include <vector>

#include "dispatch/task_queue.hpp"
#include "jobs/study/plan.hpp"
#include "study/retry_policy.hpp"

namespace residua {

/// Which of a plan's tasks one run is to compute.
struct PendingTasks {
  /// Every task of the plan. Those that this run leaves alone count as finished.
  std::vector<TaskNode> graph{};
  /// The chosen tasks, those of them that were finished before, and those of these that diverged.
  int64_t chosen = 0;
  int64_t skipped = 0;
  int64_t diverged = 0;
  /// The chosen tasks that cannot start, since they need one that is neither finished nor chosen.
  std::vector<TaskIndex> unstartable{};
};

/// For each task of the plan, whether a text file lists its identity. Throws InputError for a word
/// that is no task of the plan.
std::vector<bool> read_task_list(const Path& file, const Plan& plan);

/// Looks only at the results of the chosen tasks, and of those that they need.
PendingTasks pending_tasks(const Plan& plan, const StudyFolder& folder,
                           const std::vector<bool>& is_chosen);

/// A task that was running during an earlier crash.
struct CrashedTask {
  RetryPolicy policy{};
  /// The hash of its checkpoint, from which those attempts started.
  std::string checkpoint{};
};
using CrashedTasks = std::map<TaskIndex, CrashedTask>;

/// The unfinished tasks that the folder's record of crashes keeps from running as usual. It marks
/// those that are to run alone in `graph`. With `resets` it erases their records instead.
CrashedTasks find_crashed_tasks(const Plan& plan, const StudyFolder& folder, bool resets,
                                std::vector<TaskNode>& graph);

}  // namespace residua
