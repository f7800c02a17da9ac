#include "jobs/study/pointwise_task.hpp"

#include <algorithm>

#include "jobs/reference/solution_points.hpp"
#include "jobs/study/writing_task.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/trained_model.hpp"

namespace residua {
namespace {

constexpr int pointwise_revision = 1;

/// The positions of the fields that are scores too. Others, such as a pressure, may not be unique.
std::vector<int64_t> scored_fields(const Problem& problem) {
  std::vector<int64_t> positions;
  for (int64_t f = 0; f < std::ssize(problem.fields); ++f) {
    if (std::ranges::count(problem.scores, problem.fields[f], &Score::name) > 0) {
      positions.push_back(f);
    }
  }
  return positions;
}

/// |prediction - reference|^2 at each point. Shape: [points of the first axis, all others].
Tensor squared_errors(const Path& run, const GridSolution& reference, at::Device device) {
  const TrainedModel model = read_trained_model(run, TrainedModel::Which::last, device);
  const Tensor gaps =
      model.predict(points_of(reference)) - at::stack(values_of(reference.fields)).flatten(1);
  const Tensor scored = gaps.index_select(0, at::tensor(scored_fields(model.problem())));
  return scored.square().sum(0).view({reference.coordinates.front().values.size(0), -1});
}

/// The positions along the first axis that the job trains on: not those of later windows.
Tensor trained_rows(const TrainingJob& job, const GridSolution& reference) {
  const Windows& windows = job.schedule().windows;
  const Tensor& first = reference.coordinates.front().values;
  if (windows.trained == windows.count) return at::arange(first.size(0));
  return (windows.of_times(job.problem(), first) < windows.trained).nonzero().flatten();
}

void write_wins(const TrainingJob& job, const TaskContext& context, ResultWriter& out) {
  for (const Path& run : {context.needs[1], context.needs[2]}) {
    if (read_summary(open_result(run, "training")).diverged) {
      mark_diverged(out, "one of its two runs diverged");
      return;
    }
  }
  const GridSolution reference = job.reference().read(context.needs[0]);
  const Tensor rows = trained_rows(job, reference);
  const Tensor arm =
      squared_errors(context.needs[1], reference, context.device).index_select(0, rows);
  const Tensor baseline =
      squared_errors(context.needs[2], reference, context.device).index_select(0, rows);
  out.write("points_won", (arm < baseline).to(at::kDouble).mean());
  // Both errors of a slice are relative to one norm, which therefore cancels.
  if (job.problem().has_time()) {
    const auto [times, slice] = at::_unique(reference.coordinates.front().values.take(rows),
                                            /*sorted=*/true, /*return_inverse=*/true);
    const auto by_time = [&](const Tensor& errors) {
      return at::zeros_like(times).index_add(0, slice, errors.sum(1));
    };
    out.write("slices_won", (by_time(arm) < by_time(baseline)).to(at::kDouble).mean());
  }
}

}  // namespace

TaskIndex add_pointwise_task(const PlannedRun& arm, const PlannedRun& baseline, const Path& study,
                             Plan& plan) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return InputError({.file = study,
                       .place = "`pointwise`",
                       .cause = "the run of " + arm.label + " " + cause,
                       .remedy = remedy + ", or set pointwise = false"});
  };
  const std::vector<TaskIndex> reference = plan.tasks()[arm.task].needs;
  if (reference.empty()) throw refuse("has no reference", "give its problem one");
  if (reference != plan.tasks()[baseline.task].needs) {
    throw refuse("has another reference than its baseline", "compare runs of one problem");
  }
  if (scored_fields(arm.make().problem()).empty()) {
    throw refuse("scores none of its fields", "name a field in its problem's [score]");
  }
  const auto write = [make = arm.make](const TaskContext& context, ResultWriter& out) {
    write_wins(make(), context, out);
  };
  return plan.add(writing_task({.kind = "pointwise",
                                .revision = pointwise_revision,
                                .settings = Value::Table{},
                                .needs = {reference.front(), arm.task, baseline.task},
                                .label = arm.label + ": where it beats the baseline",
                                .cost = 0.1,
                                .uses_gpu = true},
                               write));
}

}  // namespace residua
