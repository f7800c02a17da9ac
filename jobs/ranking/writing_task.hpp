#pragma once

#include "jobs/study/writing_task.hpp"  // This path is public, and must still give it.

namespace residua {

/// A typical direct solve on a task grid, for the tasks' costs.
inline constexpr double solve_seconds = 0.005;

}  // namespace residua
