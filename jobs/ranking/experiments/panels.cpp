#include "jobs/ranking/experiments/panels.hpp"

#include <algorithm>
#include <cmath>

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/baselines.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// NaN for a model that has none. Shape: [N].
Tensor validation_losses_in(const Hdf5Reader& library) {
  std::vector<double> losses;
  for (const std::string& name : library.members("candidates")) {
    const Value loss = library.attributes("candidates/" + name)["validation_loss"];
    losses.push_back(loss.is_number() ? loss.number() : NAN);
  }
  return at::tensor(losses, at::kDouble);
}

/// Writes `scores`, `raw_residual`, `centrality` and `validation_loss` [C, N]. Unlike a ranking,
/// it holds no field, and makes no solve per candidate.
Task scores_task(const StudyLibrary& subject, const PlannedLibrary& panel, CaseRange range) {
  Task task = task_on(panel, range, "panel-scores", 10);
  task.settings["anchor"] = std::string(subject.anchor.name);
  task.needs.push_back(subject.library.task);  // A panel's own file has no validation losses.
  const auto prepare = [anchor = subject.anchor](const CaseFiles& files) -> CaseWork {
    return [anchor, family = &files.library.family(),
            losses = validation_losses_in(files.needs.front())](const LibraryCase& read,
                                                                Recorder& out) {
      const PosedCase posed(*family, read);
      const Physics& physics = *posed.physics;
      out.field("validation_loss", losses);
      const Tensor centre = physics.task(anchor.choose(physics, posed.states));
      out.per_model("centrality", squared_distances(centre, posed.tasks, posed.weights));
      out.per_model("raw_residual", raw_residual(physics, posed.states));
      out.per_model("scores", shared_response(physics, posed.states, anchor).scores);
    };
  };
  const std::vector<int64_t> row = {panel.models};
  return case_task(
      task, range,
      {{"scores", row}, {"raw_residual", row}, {"centrality", row}, {"validation_loss", row}},
      prepare);
}

class Panels final : public Experiment {
 public:
  explicit Panels(const Settings& keys)
      : keys_(keys),
        count_(keys.integer("count", 8, {.min = 1, .max = 1e4})),
        sizes_(keys.integers("sizes", {3, 6, 12, 24}, {.min = 1, .max = 1e6})) {
    if (sizes_.empty() ||
        std::ranges::adjacent_find(sizes_, std::greater_equal()) != sizes_.end()) {
      throw keys.error("sizes", "is not a rising list", "write, say, sizes = [3, 6, 12, 24]");
    }
  }

  std::string summary() const override {
    return std::format("{} panels of {} unlabelled inputs", count_,
                       describe(Value::array_of(sizes_)));
  }

  Value report() const override { return Value::Table{{"sizes", Value::array_of(sizes_)}}; }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    const int64_t strata = std::ssize(shifted_among(subject.library.strata));
    if (std::ranges::any_of(sizes_, [&](int64_t size) { return size % strata != 0; })) {
      throw keys_.error("sizes", std::format("a panel draws equally from {} strata", strata),
                        std::format("list multiples of {}", strata));
    }
    const CaseBatch whole{.range = {.count = sizes_.back()}, .stratum = "all", .is_shifted = true};
    for (int64_t number = 0; number < count_; ++number) {
      const PlannedLibrary panel = subject.source->plan_panel(number, sizes_.back() / strata, plan);
      Value cell = subject.cell_of(whole);
      cell["panel"] = number;
      cell["strata"] = strata;
      plan.report(cell, {{"ranking", plan.add(scores_task(subject, panel, whole.range))}});
    }
    for (const CaseBatch& batch : shifted_among(subject.batches)) {
      plan.report(subject.cell_of(batch), {{"truth", plan_truth(subject, batch.range, plan)}});
    }
  }

 private:
  Settings keys_;
  int64_t count_;
  std::vector<int64_t> sizes_;
};

}  // namespace

std::unique_ptr<Experiment> read_panels(const Settings& study) {
  return std::make_unique<Panels>(study.table("panels"));
}

}  // namespace residua
