#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jobs/study/plan.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

/// A job takes a hundred kilobytes, so a task keeps only the means to make its own again.
using JobMaker = std::function<TrainingJob()>;

/// Adds the problem's reference, and returns it as the `needs` of its runs: none if it has none.
std::vector<TaskIndex> add_reference(const ReferenceJob& job, const std::string& problem,
                                     Plan& plan);

/// `make` gives `job` again.
Task training_task(const TrainingJob& job, const JobMaker& make, std::string label,
                   const std::vector<TaskIndex>& reference);

/// A training task that is in the plan.
struct PlannedRun {
  TaskIndex task;
  JobMaker make;
  std::string label;
  /// Rough seconds for all its steps, also those of a prefix.
  double whole_cost;
};

/// Adds a calibration, which converts the seconds that `arm` took into steps of `baseline`, and the
/// baseline's run with its whole schedule stretched to those steps. Returns the latter.
TaskIndex add_stretched_run(const PlannedRun& arm, const PlannedRun& baseline, Plan& plan);

}  // namespace residua
