#include "jobs/ranking/experiments/objectives.hpp"

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/error_measures.hpp"

namespace residua {
namespace {

/// Writes each objective [C, N] under its name. They are measured from the `states` of the task's
/// second need, or from the medoid if it has none.
Task objectives_task(const Task& task, CaseRange range, int64_t models) {
  std::map<std::string, std::vector<int64_t>> rows;
  for (const std::string& name : error_measure_names()) rows[name] = {models};
  return case_task(task, range, rows, [](const CaseFiles& files) -> CaseWork {
    const Tensor truth = files.needs.empty() ? Tensor() : files.read(0, "states");
    return [truth, library = &files.library](const LibraryCase& read, Recorder& out) {
      const PosedCase posed(library->family(), read);
      const Tensor state =
          truth.defined() ? truth : posed.states[medoid(posed.tasks, posed.weights)];
      for (const auto& [name, errors] : measure_errors(
               posed.states, state, posed.physics->frame_weights(), library->space_axes())) {
        out.per_model(name, errors);
      }
    };
  });
}

class Objectives final : public Experiment {
 public:
  std::string summary() const override { return "ten objectives, rescored from one solve"; }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    const PlannedLibrary& library = subject.library;
    const RankOptions options{.anchor = subject.anchor, .adds_objectives = true};
    for (const CaseBatch& batch : shifted_among(subject.batches)) {
      const CaseRange range = batch.range;
      const Task central = task_on(library, range, "medoid-objectives", 2);
      const TaskIndex reference = subject.source->plan_reference(range, true, plan);
      Task judged = task_on(library, range, "true-objectives", 2);
      judged.needs.push_back(reference);
      plan.report(subject.cell_of(batch),
                  {{"ranking", plan.add(ranking_task(library, range, options))},
                   {"medoid", plan.add(objectives_task(central, range, library.models))},
                   {"truth", plan.add(truth_task(library, range, reference))},
                   {"objectives", plan.add(objectives_task(judged, range, library.models))}});
    }
  }
};

}  // namespace

std::unique_ptr<Experiment> read_objectives(const Settings& /*study*/) {
  return std::make_unique<Objectives>();
}

}  // namespace residua
