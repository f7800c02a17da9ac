#include "jobs/study/training_tasks.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/stop.hpp"
#include "jobs/study/writing_task.hpp"
#include "jobs/training/data_files.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/training_memory.hpp"

namespace residua {
namespace {

constexpr int reference_revision = 1;
constexpr int training_revision = 3;
constexpr int calibration_revision = 1;

/// Trains as a task whose first need, if `is_scored`, is its reference.
void train_as_task(const TrainingJob& job, bool is_scored, const TaskContext& context) {
  TrainingOptions options{
      .device = context.device, .progress = context.progress, .should_stop = stop_requested};
  if (is_scored) options.reference = job.reference().read(context.needs.front());
  if (context.checkpoint && is_checkpoint_of(job, *context.checkpoint)) {
    options.start = read_snapshot(open_result(*context.checkpoint, "checkpoint"));
  } else if (context.head_start) {
    options.start = read_snapshot(open_result(*context.head_start, "training"));
  }
  if (context.checkpoint) {
    options.save_checkpoint = checkpoint_writer(job, *context.checkpoint, context.device);
  }
  if (!job.was_given("checkpoint_seconds")) options.checkpoint_seconds = context.checkpoint_seconds;
  const TrainingResult result = train(job, options);
  write_run(context.out, result, unchanged_inputs(job));
}

/// The seconds in all of a run's planned steps. One that diverged is continued at its last pace.
double whole_seconds(const Path& result, const JobMaker& make) {
  const TrainingSummary run = read_summary(open_result(result, "training"));
  return run.seconds + 1e-3 * run.ms_per_step *
                           (run.diverged ? std::max<int64_t>(0, make().steps() - run.steps) : 0);
}

/// steps = baseline's steps x arm's seconds / baseline's seconds
///
/// All three come from clocks, and so lie under `timing/`, outside the result's hash.
Task calibration_task(const PlannedRun& arm, const PlannedRun& baseline) {
  const auto calibrate = [arm, baseline](const TaskContext& context, ResultWriter& out) {
    const double arm_seconds = whole_seconds(context.needs[0], arm.make);
    const double baseline_seconds = whole_seconds(context.needs[1], baseline.make);
    const TrainingJob job = baseline.make();
    const int64_t own_steps = job.gauss_newton()
                                  ? read_summary(open_result(context.needs[1], "training")).steps
                                  : job.recipe().steps;
    const int64_t steps =
        std::max<int64_t>(1, std::llround(own_steps * arm_seconds / baseline_seconds));
    out.write("timing/arm_seconds", arm_seconds);
    out.write("timing/baseline_seconds", baseline_seconds);
    out.write("timing/steps", steps);
    out.set_attribute("measurement", std::format("{} steps", steps));
  };
  return writing_task({.kind = "calibration",
                       .revision = calibration_revision,
                       .settings = Value::Table{},
                       .needs = {arm.task, baseline.task},
                       .label = arm.label + ": its time in baseline steps",
                       .cost = 0.01,
                       .uses_gpu = true},  // So brief that it stays with the runs.
                      calibrate);
}

}  // namespace

std::vector<TaskIndex> add_reference(const ReferenceJob& job, const std::string& problem,
                                     Plan& plan) {
  if (!job.available()) return {};
  const std::size_t known = plan.tasks().size();
  const TaskIndex task = plan.add({.kind = "reference",
                                   .revision = reference_revision,
                                   .settings = job.settings(),
                                   .inputs = job.inputs(),
                                   .label = problem + ", reference",
                                   .cost = job.cost(),
                                   .run = [job](const TaskContext& context) {
                                     job.write(context.out, job.solve(context.progress));
                                   }});
  // A file or a formula is quick to try, and its faults are the user's to mend before work starts.
  const bool is_given = job.source() == "file" || job.source() == "exact";
  if (task == known && is_given) job.solve(ignore_progress);
  return {task};
}

Task training_task(const TrainingJob& job, const JobMaker& make, std::string label,
                   const std::vector<TaskIndex>& reference) {
  Value settings = without_data_paths(job.settings());
  settings.erase("reference.file");  // It counts by its contents, through the task that reads it.
  return {.kind = "training",
          .revision = training_revision,
          .settings = std::move(settings),
          .inputs = job.data_files(),
          .needs = reference,
          .label = std::move(label),
          .cost = job.cost(0),
          .memory = training_memory(job),
          .gpu_memory = training_memory(job) - reference_memory(job),
          .uses_gpu = true,
          .run = [make, is_scored = !reference.empty()](
                     const TaskContext& context) { train_as_task(make(), is_scored, context); },
          .keeps_checkpoints = true};
}

TaskIndex add_stretched_run(const PlannedRun& arm, const PlannedRun& baseline, Plan& plan) {
  Task task = plan.tasks()[baseline.task];
  task.run = [make = baseline.make, is_scored = !task.needs.empty()](const TaskContext& context) {
    const Hdf5Reader calibration = open_result(context.needs.back(), "calibration");
    const auto steps = calibration.read("timing/steps", at::kLong).item<int64_t>();
    train_as_task(make().stretched(steps), is_scored, context);
  };
  task.calibration = plan.add(calibration_task(arm, baseline));
  task.needs.push_back(*task.calibration);
  task.head_start.reset();  // Its schedule differs from the first step on.
  task.label = arm.label + ": the baseline stretched to its time";
  task.cost = arm.whole_cost;
  return plan.add(std::move(task));
}

}  // namespace residua
