#pragma once

#include "jobs/study/training_tasks.hpp"

namespace residua {

/// Adds the task that finds where `arm` is nearer to the reference than `baseline`, in the fields
/// that are scored. Its result holds the shares `points_won` and, for a problem with time,
/// `slices_won`. Throws InputError, naming `study`, if the two runs cannot be compared so.
TaskIndex add_pointwise_task(const PlannedRun& arm, const PlannedRun& baseline, const Path& study,
                             Plan& plan);

}  // namespace residua
