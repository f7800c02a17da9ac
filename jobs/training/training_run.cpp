#include "jobs/training/training_run.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/stop.hpp"
#include "jobs/training/data_files.hpp"
#include "jobs/training/stored_run.hpp"
#include "jobs/training/unseen_residuals.hpp"

namespace residua {
namespace {

/// Steps between two looks at the losses, each of which waits for the device.
constexpr int64_t inspect_every = 25;

Tensor number(double value) { return at::scalar_tensor(value, at::kDouble); }

}  // namespace

TrainingRun::TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
                         at::Device device)
    : job_(job), device_(device), trainer_(job.problem(), job.recipe(), device) {
  if (!reference) return;
  scorer_.emplace(job, *reference, trainer_.parameters().options());
  reference_error_ = reference->estimated_error;
}

void TrainingRun::resume(const Hdf5Reader& result) {
  trainer_.restore(result.read_state("state"));
  history_ = History(result);
  seconds_ = result.read("timing/seconds").item<double>();
  inspect();
  // A checkpoint can lie between two inspections, and an undisturbed run goes on to the next.
  if (result.attributes().at("kind") == Value("checkpoint")) diverged_at_.reset();
}

double TrainingRun::position() const {
  const Recipe& recipe = job_.recipe();
  if (recipe.seconds) return recipe.steps * std::min(1.0, seconds_ / *recipe.seconds);
  return static_cast<double>(steps_done());
}

bool TrainingRun::is_finished() const {
  const Recipe& recipe = job_.recipe();
  // By the clock, slow steps can leave the last windows waiting when time is up.
  return position() >= job_.steps() &&
         (!recipe.seconds || trainer_.leg().window + 1 == recipe.course.windows.trained);
}

bool TrainingRun::is_milestone(double from) const {
  const Recipe& recipe = job_.recipe();
  const double to = position();
  return std::floor(to / job_.score_every()) > std::floor(from / job_.score_every()) ||
         steps_done() == recipe.fork || recipe.forks_by_clock(to) != recipe.forks_by_clock(from) ||
         recipe.course.leg_at(to, recipe.steps) != trainer_.leg() || is_finished();
}

void TrainingRun::train(const Progress& progress, const std::optional<Path>& checkpoint,
                        std::optional<double> checkpoint_seconds) {
  const double period = checkpoint_seconds.value_or(job_.checkpoint_seconds());
  const int64_t first_step = steps_done();
  const double first = position();
  const Stopwatch since_start;
  Stopwatch since_checkpoint;
  while (!is_finished() && !diverged_at_) {
    const double from = position();
    const Stopwatch clock;
    trainer_.step_at(from);
    const bool is_inspected = steps_done() == 1 || steps_done() % inspect_every == 0;
    if (is_inspected) inspect();
    seconds_ += clock.seconds();
    if (is_milestone(from) || diverged_at_) measure();

    // After an inspection a GPU has nothing left to do, but slow steps cannot wait for one.
    const bool is_due = since_checkpoint.seconds() >= period + (is_inspected ? 0 : 1);
    if (!diverged_at_ && !is_finished()) {
      const bool stops = stop_requested();
      if (checkpoint && (is_due || stops)) {
        write_checkpoint(*checkpoint);
        since_checkpoint = {};
      }
      if (stops) throw Stopped();
    }
    progress(first < job_.steps() ? (position() - first) / (job_.steps() - first) : 1,
             remark((steps_done() - first_step) / since_start.seconds()));
  }
  if (!diverged_at_) residuals_ = unseen_residuals(job_, trainer_);
}

Parameters TrainingRun::learned() const {
  return learned_values(job_.problem(), job_.recipe().network, trainer_.parameters());
}

std::string TrainingRun::remark(double steps_per_second) const {
  const Course& course = job_.recipe().course;
  const Leg leg = trainer_.leg();
  std::string text = std::format("{:.3g} steps/s, loss {:.2e}", steps_per_second, loss_);
  if (course.curriculum.values.size() > 1) {
    text +=
        std::format(", {} {:g}", course.curriculum.parameter, course.curriculum.values[leg.stage]);
  }
  const bool has_windows = course.windows.count > 1;
  if (has_windows) text += std::format(", window {}", leg.window + 1);
  for (const LearnedParameter& parameter : job_.problem().learned) {
    const std::string series = "parameters/" + parameter.name;
    if (!history_.has(series)) continue;
    text += std::format(", {} {:.4g}", parameter.name, history_.latest(series).item<double>());
  }
  if (!history_.has("rel_l2")) return text;
  const double error =
      (has_windows ? history_.latest("rel_l2_by_window")[leg.window] : history_.latest("rel_l2"))
          .item<double>();
  return std::isnan(error) ? text : text + std::format(", rel-L2 {:.2e}", error);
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
  const Stopwatch waiting;  // For steps that a GPU has still to take.
  inspect();
  seconds_ += waiting.seconds();
  history_.add("step", at::scalar_tensor(trainer_.steps_done(), at::kLong));
  history_.add("loss", number(loss_));
  history_.add("family_losses", trainer_.losses().cpu());
  history_.add("family_weights", trainer_.weights().cpu());
  for (const auto& [name, value] : learned()) history_.add("parameters/" + name, number(value));
  const State metric = trainer_.optimizer().describe_metric();
  for (const auto& [name, figure] : metric.entries()) history_.add(name, figure);
  const Course& course = job_.recipe().course;
  if (course.has_legs()) {
    history_.add("window", at::scalar_tensor(trainer_.leg().window, at::kLong));
    history_.add("stage", at::scalar_tensor(trainer_.leg().stage, at::kLong));
  }
  if (scorer_) {
    const RunErrors errors = scorer_->errors(trainer_);
    history_.add("rel_l2", errors.headline);
    history_.add("rel_l2_by_score", errors.by_score);
    if (course.windows.count > 1) history_.add("rel_l2_by_window", errors.by_window);
    history_.add("rel_l2_averaged", scorer_->averaged_errors(trainer_).headline);
  }
  history_.add_time(seconds_);
}

TrainingSummary TrainingRun::summary() const {
  const int64_t steps = steps_done();
  const int64_t timed_from =
      trainer_.fork_step() < steps ? history_.milestone_at(trainer_.fork_step()) : 0;
  TrainingSummary summary{
      .steps = steps,
      .seconds = seconds_,
      .ms_per_step = 1e3 * (seconds_ - history_.seconds_at(timed_from)) / (steps - timed_from),
      .parameter_hash = Digest().add(trainer_.parameters()).hex(),
      .gates = gate_counts(trainer_.method().record().part("gates"))};
  for (const auto& [name, value] : learned()) summary.parameters[name] = value;
  if (residuals_.defined()) {
    summary.residuals = by_name(names_of(job_.problem().families), residuals_);
  }
  if (diverged_at_) {
    summary.diverged = true;
    summary.cause =
        std::format("a loss or a parameter stopped being finite in step {}", *diverged_at_);
  } else if (scorer_) {
    summary.rel_l2 = history_.latest("rel_l2").item<double>();
    summary.rel_l2_averaged = history_.latest("rel_l2_averaged").item<double>();
    summary.rel_l2_by_score =
        by_name(names_of(job_.problem().scores), history_.latest("rel_l2_by_score"));
    if (history_.has("rel_l2_by_window")) {
      summary.rel_l2_by_window =
          read_back(history_.latest("rel_l2_by_window").slice(0, 0, trainer_.leg().window + 1));
    }
    summary.reference_error = reference_error_;
  }
  return summary;
}

Provenance TrainingRun::provenance(std::string kind) const {
  std::vector<Path> inputs = job_.reference().inputs();
  // One that has changed since it was read is no input, and the settings hold its checksum anyway.
  const std::vector<std::string> checksums = data_checksums(job_.settings());
  for (std::size_t i = 0; i < checksums.size(); ++i) {
    const Path& file = job_.data_files()[i];
    if (is_regular_file(file) && checksum(file) == checksums[i]) inputs.push_back(file);
  }
  return {.kind = std::move(kind),
          .settings = job_.settings(),
          .inputs = std::move(inputs),
          .device = device_};
}

void TrainingRun::write_checkpoint(const Path& path) const {
  ResultWriter saved(path, provenance("checkpoint"));
  write_state(saved);
  saved.commit();
}

void TrainingRun::write_state(ResultWriter& result) const {
  history_.write(result);
  result.write("state", trainer_.state());
  result.write("timing/seconds", seconds_);
}

void TrainingRun::write(const Path& path) const {
  const TrainingSummary ended = summary();
  ResultWriter result(path, provenance("training"));
  result.set_attribute("status", ended.status());
  if (ended.diverged) result.set_attribute("cause", ended.cause);
  result.set_attribute("seed", job_.recipe().seed);
  result.set_attribute("parameter_hash", ended.parameter_hash);
  if (ended.reference_error) result.set_attribute("reference_error", *ended.reference_error);
  result.write("steps", ended.steps);
  if (ended.rel_l2) result.write("rel_l2", *ended.rel_l2);
  if (ended.rel_l2_averaged) result.write("rel_l2_averaged", *ended.rel_l2_averaged);
  result.write("family_names", names_of(job_.problem().families));
  result.write("score_names", names_of(job_.problem().scores));
  if (residuals_.defined()) result.write("residuals", residuals_);
  for (const auto& [name, value] : learned()) result.write("parameters/" + name, value);

  State record = trainer_.method().record();
  for (const auto& [name, count] : ended.gates.as<Value::Table>()) {
    record.put("gates/" + name, count.as<int64_t>());
  }
  for (const auto& [name, tensor] : record.entries()) result.write(name, tensor);

  write_state(result);
  result.write("timing/ms_per_step", ended.ms_per_step);
  result.commit();
}

}  // namespace residua
