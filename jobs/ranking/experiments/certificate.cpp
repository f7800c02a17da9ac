#include "jobs/ranking/experiments/certificate.hpp"

#include <cmath>

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/decisions.hpp"
#include "rank/subspace.hpp"

namespace residua {
namespace {

/// Solves each case on the task grid itself. Writes that solution's `gaps` [C, N, N], and its
/// distance from the finer reference, `discrepancy/whole` and `discrepancy/inside` D [C].
Task same_grid_task(const PlannedLibrary& library, CaseRange range, TaskIndex reference) {
  Task task = task_on(library, range, "same-grid-gaps", 6);
  task.needs.push_back(reference);
  const auto prepare = [](const CaseFiles& files) -> CaseWork {
    return [family = &files.library.family(), fine = files.read(0, "fine")](const LibraryCase& read,
                                                                            Recorder& out) {
      const PosedCase posed(*family, read);
      const Tensor u = posed.physics->task(family->solve(read.inputs, 1));
      out.per_pair("gaps", gaps_at(u, posed.tasks, posed.weights));
      const auto [inside, perpendicular] =
          ComparisonSubspace(posed.tasks, posed.weights).split(fine - u);
      out.number("discrepancy/whole", std::hypot(inside, perpendicular));
      out.number("discrepancy/inside", inside);
    };
  };
  const int64_t n = library.models;
  return case_task(task, range,
                   {{"gaps", {n, n}}, {"discrepancy/whole", {}}, {"discrepancy/inside", {}}},
                   prepare);
}

class Certificate final : public Experiment {
 public:
  explicit Certificate(const Settings& study)
      : study_(study),
        tolerance_(study.table("certificate").number("tolerance", 1e-6, non_negative)) {}

  std::string summary() const override {
    return std::format("certified, with a tolerance of {} for winners", tolerance_);
  }

  Value report() const override { return Value::Table{{"tolerance", tolerance_}}; }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    const std::string physics = describe(subject.source->attributes().at("physics"));
    if (physics != "reaction_diffusion") {
      throw study_.error("experiment", "no certificate is known for " + physics,
                         "set `physics` to reaction_diffusion");
    }
    const RankOptions one{.anchor = subject.anchor,
                          .certify = CertifyOptions{.tolerance = tolerance_}};
    RankOptions all = one;
    all.refines = true;
    all.certify = CertifyOptions{.tolerance = tolerance_, .intersects = true};
    for (const CaseBatch& batch : shifted_among(subject.batches)) {
      const CaseRange range = batch.range;
      const TaskIndex reference = subject.source->plan_reference(range, false, plan);
      plan.report(subject.cell_of(batch),
                  {{"ranking", plan.add(ranking_task(subject.library, range, one))},
                   {"intersection", plan.add(ranking_task(subject.library, range, all))},
                   {"truth", plan_truth(subject, range, plan)},
                   {"same_grid", plan.add(same_grid_task(subject.library, range, reference))}});
    }
  }

 private:
  Settings study_;
  double tolerance_;
};

}  // namespace

std::unique_ptr<Experiment> read_certificate(const Settings& study) {
  return std::make_unique<Certificate>(study);
}

}  // namespace residua
