#pragma once

#include "core/checkpoints.hpp"
#include "jobs/study/task.hpp"

namespace residua {

/// Checkpoints in the task's own file, for a task that `keeps_checkpoints`. A file that cannot be
/// read, or is another task's, is ignored, and the task starts afresh.
Checkpoints checkpoints_of(const TaskContext& context);

}  // namespace residua
