#include "jobs/training/optimizer_run.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "io/digest.hpp"
#include "pinn/assessment/optimizer_assessment.hpp"
#include "pinn/structure.hpp"

namespace residua {
namespace {

/// Steps between two looks at the losses, each of which waits for the device.
constexpr int64_t inspect_every = 25;

}  // namespace

OptimizerRun::OptimizerRun(const TrainingJob& job, const TrainingOptions& options)
    : TrainingRun(job, options),
      recipe_(job.recipe()),
      trainer_(job.problem(), recipe_, options.device),
      averaged_scorer_(scorer()) {
  if (recipe_.batch.physics) require_plain_structure(job.problem());
}

void OptimizerRun::restore(const State& state, bool is_checkpoint) {
  trainer_.restore(state);
  // A checkpoint can lie between two inspections, and an undisturbed run goes on to the next.
  inspect(/*notices_divergence=*/!is_checkpoint);
}

double OptimizerRun::position(double seconds) const {
  if (recipe_.seconds) return recipe_.steps * std::min(1.0, seconds / *recipe_.seconds);
  return static_cast<double>(steps_done());
}

bool OptimizerRun::is_finished_at(double position) const {
  // By the clock, slow steps can leave the last windows waiting when time is up.
  return position >= job().steps() &&
         (!recipe_.seconds || trainer_.stage().window + 1 == recipe_.schedule.windows.trained);
}

double OptimizerRun::progress() const {
  if (recipe_.seconds) return position(seconds()) / recipe_.steps;
  return 1 - job().cost(steps_done()) / job().cost(0);
}

TrainingRun::StepOutcome OptimizerRun::step(const std::function<double()>& seconds) {
  // Reading the clock anew could pass the fork or a milestone between two steps, unnoticed.
  const double from = reached_.value_or(position(TrainingRun::seconds()));
  trainer_.step_at(from);
  const bool is_inspected = steps_done() == 1 || steps_done() % inspect_every == 0;
  if (is_inspected) inspect();

  const double to = position(seconds());
  reached_ = to;
  const double every = static_cast<double>(job().score_every());
  const bool is_milestone = std::floor(to / every) > std::floor(from / every) ||
                            steps_done() == recipe_.fork ||
                            recipe_.forks_by_clock(to) != recipe_.forks_by_clock(from) ||
                            recipe_.schedule.stage_at(to, recipe_.steps) != trainer_.stage();
  // That waits for steps that a GPU has still to take.
  if (!is_inspected && (is_milestone || is_finished_at(to))) inspect();
  return {.is_milestone = is_milestone, .has_waited = is_inspected};
}

void OptimizerRun::inspect(bool notices_divergence) {
  const std::vector<double> seen = read_back(at::stack(
      {dot64(trainer_.weights(), trainer_.losses()), trainer_.finite_steps().to(at::kDouble)}));
  loss_ = seen[0];
  if (const auto finite = static_cast<int64_t>(seen[1]);
      finite < steps_done() && notices_divergence) {
    diverge(std::format("a loss or a parameter stopped being finite in step {}", finite + 1));
  }
}

std::string OptimizerRun::remark() const {
  const Schedule& schedule = recipe_.schedule;
  const Stage stage = trainer_.stage();
  std::string text = std::format("loss {:.2e}", loss_);
  if (schedule.curriculum.values.size() > 1) {
    text += std::format(", {} {:g}", schedule.curriculum.parameter,
                        schedule.curriculum.values[stage.level]);
  }
  if (schedule.windows.count > 1) text += std::format(", window {}", stage.window + 1);
  return text;
}

std::vector<TrainedWindow> OptimizerRun::windows_of(Tensor Trainer::Finished::* parameters) const {
  std::vector<Trainer::Finished> reached = trainer_.finished();
  // The present ones may change in place.
  reached.push_back({trainer_.parameters().clone(), trainer_.averaged_parameters().clone()});
  std::vector<Tensor> thetas;
  thetas.reserve(reached.size());
  for (const Trainer::Finished& window : reached) thetas.push_back(window.*parameters);
  return equal_windows(job().problem(), recipe_.schedule.windows, recipe_.network, thetas);
}

std::vector<TrainedWindow> OptimizerRun::windows() const {
  return windows_of(&Trainer::Finished::parameters);
}

void OptimizerRun::record(const std::optional<RunErrors>& errors) {
  history().add("loss", loss_);
  history().add("family_losses", trainer_.losses().cpu());
  history().add("family_weights", trainer_.weights().cpu());
  const State metric = trainer_.optimizer().describe_metric();
  for (const auto& [name, figure] : metric.entries()) history().add(name, figure);
  if (recipe_.schedule.has_stages()) {
    history().add("window", at::scalar_tensor(trainer_.stage().window, at::kLong));
    history().add("stage", at::scalar_tensor(trainer_.stage().level, at::kLong));
  }
  if (!errors) return;
  if (const int64_t count = recipe_.schedule.windows.count; count > 1) {
    const int64_t unreached = count - errors->by_window.size(0);
    history().add("rel_l2_by_window", at::constant_pad_nd(errors->by_window, {0, unreached}, NAN));
  }
  history().add(
      "rel_l2_averaged",
      averaged_scorer_->errors(windows_of(&Trainer::Finished::averaged_parameters)).headline);
}

Assessment OptimizerRun::assessment() const {
  // The job's cost is a generous guess, and its seconds may be those of a slower machine.
  const double work = recipe_.seconds ? *recipe_.seconds / 2 : job().cost(0) / 4;
  return assess_optimizer_run(job().problem(), recipe_.schedule.windows, windows(), work,
                              recipe_.seed);
}

void OptimizerRun::complete(TrainingSummary& summary) const {
  const int64_t steps = steps_done();
  const int64_t timed_from =
      trainer_.fork_step() < steps ? history().milestone_at(trainer_.fork_step()) : 0;
  summary.ms_per_step = 1e3 * (seconds() - history().seconds_at(timed_from)) / (steps - timed_from);
  summary.parameter_hash = Digest().add(trainer_.parameters()).hex();
  summary.gates = gate_counts(trainer_.method().record().part("gates"));
}

}  // namespace residua
