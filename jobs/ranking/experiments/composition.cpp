#include "jobs/ranking/experiments/composition.hpp"

#include <algorithm>
#include <exception>

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Makes a library's last models outliers, by scaling their outputs.
struct Outliers {
  int64_t count;
  double factor;

  int64_t clustered_among(int64_t models) const { return models - count; }

  PosedCase pose(const PhysicsFamily& family, LibraryCase read) const {
    read.predictions = read.predictions.clone();
    read.predictions.slice(0, -count) *= factor;
    return {family, read};
  }

  Task task_for(const PlannedLibrary& library, CaseRange range, const std::string& kind,
                double solves) const {
    Task task = task_on(library, range, kind, solves);
    task.settings["outliers"] = count;
    task.settings["factor"] = factor;
    return task;
  }
};

/// Scores all the models from each anchor. One that fails leaves the others their scores.
void score_case(const PosedCase& posed, int64_t clustered, Recorder& out) {
  std::exception_ptr failure;
  const auto score = [&](const std::string& name, const Tensor& states, const Anchor& anchor) {
    try {
      const Tensor corrected = correct_anchor(*posed.physics, states, anchor).state();
      out.per_model(name, response_to(*posed.physics, corrected, posed.tasks).scores);
    } catch (const SolveFailure&) {
      failure = std::current_exception();
    }
  };
  const auto& [mean, medoid] = anchors;
  score("mean_of_all", posed.states, mean);
  score("medoid", posed.states, medoid);
  if (clustered > 0) score("mean_of_clustered", posed.states.slice(0, 0, clustered), mean);
  if (failure) std::rethrow_exception(failure);
}

/// Writes the scores `mean_of_all`, `medoid` and `mean_of_clustered` [C, N].
Task scores_task(const PlannedLibrary& library, CaseRange range, const Outliers& outliers) {
  const int64_t n = library.models;
  const auto prepare = [=](const CaseFiles& files) -> CaseWork {
    return [=, family = &files.library.family()](const LibraryCase& read, Recorder& out) {
      const auto is_clustered = [&](int64_t model) { return model < outliers.clustered_among(n); };
      score_case(outliers.pose(*family, read), std::ranges::count_if(read.usable, is_clustered),
                 out);
    };
  };
  return case_task(outliers.task_for(library, range, "composition-scores", 6), range,
                   {{"mean_of_all", {n}}, {"medoid", {n}}, {"mean_of_clustered", {n}}}, prepare);
}

/// Writes the losses `coarse` and `fine` [C, N].
Task losses_task(const PlannedLibrary& library, CaseRange range, const Outliers& outliers,
                 TaskIndex reference) {
  Task task = outliers.task_for(library, range, "composition-losses", 1);
  task.needs.push_back(reference);
  const auto prepare = [=](const CaseFiles& files) -> CaseWork {
    return [=, family = &files.library.family(), coarse = files.read(0, "coarse"),
            fine = files.read(0, "fine")](const LibraryCase& read, Recorder& out) {
      const PosedCase posed = outliers.pose(*family, read);
      out.per_model("coarse", squared_distances(coarse, posed.tasks, posed.weights));
      out.per_model("fine", squared_distances(fine, posed.tasks, posed.weights));
    };
  };
  return case_task(task, range, {{"coarse", {library.models}}, {"fine", {library.models}}},
                   prepare);
}

class Composition final : public Experiment {
 public:
  explicit Composition(const Settings& keys)
      : keys_(keys),
        outliers_{.count = keys.integer("outliers", 2, {.min = 1}),
                  .factor = keys.number("factor", 3)} {}

  std::string summary() const override {
    return std::format("the outputs of each library's last {} models are multiplied by {}",
                       outliers_.count, outliers_.factor);
  }

  Value report() const override { return Value::Table{{"outliers", outliers_.count}}; }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    const PlannedLibrary& library = subject.library;
    if (outliers_.clustered_among(library.models) < 2) {
      throw keys_.error("outliers",
                        std::format("{} outliers among {} models leave no clustered pair",
                                    outliers_.count, library.models),
                        "make fewer outliers, or train more models");
    }
    for (const CaseBatch& batch : shifted_among(subject.batches)) {
      const TaskIndex reference = subject.source->plan_reference(batch.range, false, plan);
      plan.report(subject.cell_of(batch),
                  {{"ranking", plan.add(scores_task(library, batch.range, outliers_))},
                   {"truth", plan.add(losses_task(library, batch.range, outliers_, reference))}});
    }
  }

 private:
  Settings keys_;
  Outliers outliers_;
};

}  // namespace

std::unique_ptr<Experiment> read_composition(const Settings& study) {
  return std::make_unique<Composition>(study.table("composition"));
}

}  // namespace residua
