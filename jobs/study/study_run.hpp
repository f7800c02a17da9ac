#pragma once
// One run of a plan in a folder, on any number of ranks.

#include <functional>

#include "dispatch/dispatch.hpp"
#include "jobs/study/worker.hpp"

namespace residua {

/// Throws InputError on some rank unless all have the same plan, since tasks are sent by their
/// positions. Collective.
void require_one_plan(const Ranks& ranks, const Plan& plan);

/// Clears away what killed runs left, which may make room, and records the plan.
void prepare_folder(const StudyFolder& folder, const Plan& plan, bool is_shard);

/// Of these, the ranks other than zero need only `device` and `checkpoint_seconds`.
struct RunOptions {
  at::Device device = at::kCPU;
  double checkpoint_seconds = usual_checkpoint_seconds;
  CrashedTasks crashed{};
  /// The run's pace and its running tasks, for `residua status`. Called from another thread.
  std::function<RunStatus()> status = [] { return RunStatus(); };
};

/// Works through the unfinished tasks of rank zero's `graph`. Returns whether it stopped because
/// the disk is full. Collective.
bool run_tasks(const Ranks& ranks, const Plan& plan, const StudyFolder& folder,
               const std::vector<TaskNode>& graph, const RunOptions& options,
               DispatchObserver& observer);

}  // namespace residua
