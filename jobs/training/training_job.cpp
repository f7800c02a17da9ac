#include "jobs/training/training_job.hpp"

#include <algorithm>
#include <format>

#include "jobs/training/training_run.hpp"

namespace residua {

TrainingJob::TrainingJob(const Value& given) : TrainingJob(given, Settings(given)) {}

TrainingJob::TrainingJob(Value given, const Settings& root)
    : given_(std::move(given)),
      problem_(read_problem(root)),
      reference_(problem_, root),
      recipe_(read_recipe(problem_, root)),
      score_every_(
          root.table("train").integer("score_every", (recipe_.steps + 9) / 10, {.min = 1})) {
  root.refuse_unread();
  settings_ = root.resolved();
}

TrainingJob TrainingJob::prefix() const {
  // The resolved [train] pins the schedule, which by default would follow the number of steps.
  Value given = given_;
  given.set("train", settings_.at("train"));
  given.set("train.method", "native");
  given.set("train.steps", recipe_.fork);
  return TrainingJob(given);
}

double TrainingJob::cost(int64_t from_step) const {
  // Three matrix products per layer over about four channels, at 50 GFLOP/s, plus overheads.
  const double per_point = 6.0 * 4 * recipe_.network.layout().size() / 50e9;
  const double native_step = 5e-4 + per_point * recipe_.batch.interior;
  // A step with ORACLE's solve costs several native ones; other methods cost about as much as one.
  const int64_t solves = settings_.find("oracle") ? steps() - std::max(from_step, fork_step()) : 0;
  return native_step * (steps() - from_step + 4 * solves);
}

std::string TrainingJob::summary() const {
  const auto setting = [&](std::string_view key) { return describe(settings_.at(key)); };
  const std::string method = setting("train.method");
  return std::format("{} {}x{} in {}, {}, {}{}, {} steps of {} points{}, seed {}",
                     setting("model.kind"), setting("model.depth"), setting("model.width"),
                     setting("train.precision"), setting("train.optimizer"), method,
                     method == "native" ? "" : std::format(" from step {}", fork_step()), steps(),
                     recipe_.batch.interior, recipe_.batch.causal ? ", causal" : "", recipe_.seed);
}

TrainingSummary TrainingJob::run(const TrainingFiles& files, at::Device device,
                                 const Progress& progress) const {
  std::optional<GridSolution> solution;
  if (files.reference) solution = reference_.read(*files.reference);
  TrainingRun run(*this, solution, device);
  if (files.start) run.resume(open_result(*files.start, "training"));
  run.train(progress);
  run.write(files.out);
  return run.summary();
}

}  // namespace residua
