#include "jobs/training/training_run.hpp"

#include <format>

#include "jobs/training/stored_run.hpp"

namespace residua {
namespace {

/// Steps between two looks at the losses, each of which waits for the device.
constexpr int64_t inspect_every = 25;

Tensor number(double value) { return at::scalar_tensor(value, at::kDouble); }

}  // namespace

TrainingRun::TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
                         at::Device device)
    : job_(job), device_(device), trainer_(job.problem(), job.recipe(), device) {
  if (reference) scorer_.emplace(job.problem(), *reference, trainer_.parameters().options());
}

void TrainingRun::resume(const Hdf5Reader& result) {
  trainer_.restore(result.read_state("state"));
  history_ = History(result);
  seconds_ = history_.seconds_at(trainer_.steps_done());
  inspect();
}

void TrainingRun::train(const Progress& progress) {
  const int64_t first = trainer_.steps_done();
  const Stopwatch since_start;
  while (trainer_.steps_done() < job_.steps() && !diverged_at_) {
    const int64_t step = trainer_.steps_done() + 1;
    const bool is_milestone =
        step % job_.score_every() == 0 || step == job_.fork_step() || step == job_.steps();
    const Stopwatch clock;
    trainer_.step();
    if (is_milestone || step == 1 || step % inspect_every == 0) inspect();
    seconds_ += clock.seconds();
    if (is_milestone || diverged_at_) measure();

    std::string remark =
        std::format("{:.3g} steps/s, loss {:.2e}", (step - first) / since_start.seconds(), loss_);
    if (history_.has("rel_l2")) {
      remark += std::format(", rel-L2 {:.2e}", history_.latest("rel_l2").item<double>());
    }
    progress(static_cast<double>(step - first) / (job_.steps() - first), remark);
  }
}

void TrainingRun::inspect() {
  const std::vector<double> seen = read_back(at::stack(
      {dot64(trainer_.weights(), trainer_.losses()), trainer_.finite_steps().to(at::kDouble)}));
  loss_ = seen[0];
  if (const auto finite = static_cast<int64_t>(seen[1]); finite < trainer_.steps_done()) {
    diverged_at_ = finite + 1;
  }
}

void TrainingRun::measure() {
  history_.add("step", at::scalar_tensor(trainer_.steps_done(), at::kLong));
  history_.add("loss", number(loss_));
  history_.add("family_losses", trainer_.losses().cpu());
  history_.add("family_weights", trainer_.weights().cpu());
  const State metric = trainer_.optimizer().describe_metric();
  for (const auto& [name, figure] : metric.entries()) history_.add(name, figure);
  history_.add_time(seconds_);
  if (!scorer_) return;
  const Network& network = job_.recipe().network;
  const std::vector<double> errors = scorer_->errors({network, trainer_.parameters()});
  history_.add("rel_l2", number(errors[0]));
  history_.add("rel_l2_by_score", at::tensor(errors).slice(0, 1));
  history_.add("rel_l2_averaged",
               number(scorer_->errors({network, trainer_.averaged_parameters()})[0]));
}

TrainingSummary TrainingRun::summary() const {
  const int64_t steps = trainer_.steps_done();
  const int64_t timed_from = job_.fork_step() < steps ? job_.fork_step() : 0;
  TrainingSummary summary{
      .steps = steps,
      .seconds = seconds_,
      .ms_per_step = 1e3 * (seconds_ - history_.seconds_at(timed_from)) / (steps - timed_from),
      .parameter_hash = Digest().add(trainer_.parameters()).hex(),
      .gates = gate_counts(trainer_.method().record().part("gates"))};
  if (diverged_at_) {
    summary.diverged = true;
    summary.cause =
        std::format("a loss or a parameter stopped being finite in step {}", *diverged_at_);
  } else if (scorer_) {
    summary.rel_l2 = history_.latest("rel_l2").item<double>();
    summary.rel_l2_averaged = history_.latest("rel_l2_averaged").item<double>();
  }
  return summary;
}

void TrainingRun::write(const Path& path) const {
  const TrainingSummary ended = summary();
  ResultWriter result(path, {.kind = "training",
                             .settings = job_.settings(),
                             .inputs = job_.reference().inputs(),
                             .device = device_});
  result.set_attribute("status", ended.status());
  if (ended.diverged) result.set_attribute("cause", ended.cause);
  result.set_attribute("seed", job_.recipe().seed);
  result.set_attribute("parameter_hash", ended.parameter_hash);
  result.write("steps", ended.steps);
  if (ended.rel_l2) result.write("rel_l2", *ended.rel_l2);
  if (ended.rel_l2_averaged) result.write("rel_l2_averaged", *ended.rel_l2_averaged);
  result.write("family_names", names_of(job_.problem().families));
  result.write("score_names", names_of(job_.problem().scores));

  State record = trainer_.method().record();
  for (const auto& [name, count] : ended.gates.as<Value::Table>()) {
    record.put("gates/" + name, count.as<int64_t>());
  }
  for (const auto& [name, tensor] : record.entries()) result.write(name, tensor);

  history_.write(result);
  result.write("state", trainer_.state());
  result.write("timing/seconds", ended.seconds);
  result.write("timing/ms_per_step", ended.ms_per_step);
  result.commit();
}

}  // namespace residua
