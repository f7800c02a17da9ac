#include "jobs/ranking/experiments/resolution.hpp"

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/screen.hpp"
#include "solvers/discretization/elliptic/refinement.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/presets/reaction_diffusion.hpp"

namespace residua {
namespace {

/// A library's problem on a task grid with `factor` times the intervals, and as many more steps.
/// Its first axis is periodic, unless it is stationary.
class FinerGrid {
 public:
  FinerGrid(const Library& library, int64_t factor)
      : steady_(dynamic_cast<const SteadyFamily*>(&library.family())),
        factor_(factor),
        points_(steady_ ? steady_->grid().refined(factor).lines[0].points
                        : factor * library.family().task_shape().front()) {
    Value attributes = library.settings();
    attributes["task_points"] = points_;
    if (const Value* substeps = attributes.find("substeps")) {
      attributes["substeps"] = factor * substeps->as<int64_t>();
    }
    const Settings settings(attributes);
    family_ = physics_kind(settings).make(settings, library.prediction_shape());
  }

  PosedCase pose(LibraryCase read) const {
    if (steady_) {  // Its inputs lie on the task grid.
      const SteadyEquation equation = carried_to(steady_->equation_of(read.inputs),
                                                 steady_->grid().refined(factor_), by_splines);
      read.inputs["diffusion"] = equation.diffusion;
      read.inputs["forcing"] = equation.forcing;
    }
    return {*family_, read};
  }

  /// By padding its Fourier or sine series. Shapes: the library's task -> this grid's.
  Tensor lift(const Tensor& task) const {
    if (steady_) {
      const BoxGrid& grid = steady_->grid();
      return transfer(task, grid, grid.with_shape({points_, points_}), 0, by_sines);
    }
    return resample(task.transpose(0, -1).contiguous(), points_).transpose(0, -1);
  }

 private:
  const SteadyFamily* steady_;
  int64_t factor_;
  int64_t points_;
  std::shared_ptr<const PhysicsFamily> family_;
};

void screen_case(const PosedCase& coarse, const Tensor& coarse_proxy, const PosedCase& fine,
                 const FinerGrid& grid, const Anchor& anchor, Recorder& out) {
  const Response response = shared_response(*fine.physics, fine.states, anchor);
  std::vector<Tensor> lifted;
  for (const Tensor& task : coarse.tasks.unbind()) lifted.push_back(grid.lift(task));
  const Screen screen =
      screen_between({.proxy = grid.lift(coarse_proxy), .tasks = at::stack(lifted)},
                     {.proxy = response.proxy, .tasks = fine.tasks}, fine.weights);
  out.per_model("fine_scores", response.scores);
  out.per_model("distances", screen.distances);
  out.per_model("candidate_drift", screen.candidate_drift);
  out.per_model("error_drift", screen.error_drift);
  out.number("proxy_drift", screen.proxy_drift);
}

/// Scores each case again on the finer grid. Writes `fine_scores` [C, N] and the parts of a Screen.
Task screen_task(const StudyLibrary& subject, CaseRange range, int64_t factor, TaskIndex ranking) {
  Task task = task_on(subject.library, range, "resolution-screen",
                      2 * static_cast<double>(factor * factor));
  task.revision = 2;
  task.settings["refinement"] = factor;
  task.needs.push_back(ranking);
  const auto prepare = [factor, anchor = subject.anchor](const CaseFiles& files) -> CaseWork {
    return [anchor, family = &files.library.family(), grid = FinerGrid(files.library, factor),
            proxy = files.read(0, "proxy")](const LibraryCase& read, Recorder& out) {
      screen_case({*family, read}, proxy, grid.pose(read), grid, anchor, out);
    };
  };
  const std::vector<int64_t> row = {subject.library.models};
  return case_task(task, range,
                   {{"fine_scores", row},
                    {"distances", row},
                    {"candidate_drift", row},
                    {"error_drift", row},
                    {"proxy_drift", {}}},
                   prepare);
}

class Resolution final : public Experiment {
 public:
  explicit Resolution(const Settings& study)
      : study_(study),
        factor_(study.table("resolution").integer("refinement", 2, {.min = 2, .max = 16})) {}

  std::string summary() const override {
    return std::format("scored on the task grid, and on one {} times as fine", factor_);
  }

  Value report() const override { return Value::Table{{"refinement", factor_}}; }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    const Value attributes = subject.source->attributes();
    if (!attributes.find("task_points") || attributes.find("problem")) {
      throw study_.error("experiment",
                         describe(attributes.at("physics")) + " has no choice of task grid here",
                         "set `physics` to burgers, sine_gordon or reaction_diffusion");
    }
    for (const CaseBatch& batch : shifted_among(subject.batches)) {
      const TaskIndex ranking =
          plan.add(ranking_task(subject.library, batch.range, {.anchor = subject.anchor}));
      plan.report(subject.cell_of(batch),
                  {{"ranking", ranking},
                   {"screen", plan.add(screen_task(subject, batch.range, factor_, ranking))},
                   {"truth", plan_truth(subject, batch.range, plan)}});
    }
  }

 private:
  Settings study_;
  int64_t factor_;
};

}  // namespace

std::unique_ptr<Experiment> read_resolution(const Settings& study) {
  return std::make_unique<Resolution>(study);
}

}  // namespace residua
