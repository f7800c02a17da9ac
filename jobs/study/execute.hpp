#pragma once

#include <vector>

#include "dispatch/dispatch.hpp"
#include "jobs/study/plan.hpp"
#include "study/folder.hpp"

namespace residua {

/// The state of each of the plan's tasks in a folder.
std::vector<TaskState> states_of(const Plan& plan, const StudyFolder& folder);

/// The plan as the scheduler sees it, given those states. A task that failed is tried again.
std::vector<TaskNode> graph_of(const Plan& plan, const std::vector<TaskState>& states);

/// Throws InputError if an unfinished task needs more memory than this process can have.
void require_memory_for(const Plan& plan, const std::vector<TaskNode>& graph);

/// Does one task and leaves its result in the folder, or else its failure, which it throws too.
/// Returns why the task diverged, or nothing if it did not. Stopped and IsolationEnded pass
/// through, and a failure for want of space stays a std::system_error. One that leaves the device
/// unusable ends the process.
std::string execute(const Plan& plan, TaskIndex index, const StudyFolder& folder, at::Device device,
                    const Progress& progress, double checkpoint_seconds = usual_checkpoint_seconds);

}  // namespace residua
