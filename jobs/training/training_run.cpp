#include "jobs/training/training_run.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/stop.hpp"
#include "equation/roots.hpp"
#include "jobs/training/data_files.hpp"
#include "jobs/training/gauss_newton_run.hpp"
#include "jobs/training/optimizer_run.hpp"
#include "jobs/training/stored_run.hpp"
#include "jobs/training/unseen_residuals.hpp"

namespace residua {

std::unique_ptr<TrainingRun> TrainingRun::start(const TrainingJob& job,
                                                const std::optional<GridSolution>& reference,
                                                at::Device device) {
  if (job.gauss_newton()) return std::make_unique<GaussNewtonRun>(job, reference, device);
  return std::make_unique<OptimizerRun>(job, reference, device);
}

TrainingRun::TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
                         at::Device device)
    : job_(job), device_(device) {
  if (!reference) return;
  scorer_.emplace(job, *reference);
  reference_error_ = reference->estimated_error;
}

void TrainingRun::resume(const Hdf5Reader& result) {
  restore(result.read_state("state"), result.attributes().at("kind") == Value("checkpoint"));
  history_ = History(result);
  seconds_ = result.read("timing/seconds").item<double>();
}

void TrainingRun::train(const Progress& progress, const std::optional<Path>& checkpoint,
                        std::optional<double> checkpoint_seconds) {
  const double period = checkpoint_seconds.value_or(job_.checkpoint_seconds());
  const int64_t first_step = steps_done();
  const double first = this->progress();
  const Stopwatch since_start;
  Stopwatch since_checkpoint;
  while (!is_finished() && !has_diverged()) {
    const Stopwatch clock;
    const StepOutcome outcome = step([&] { return seconds_ + clock.seconds(); });
    seconds_ += clock.seconds();
    const bool is_over = is_finished() || has_diverged();
    if (outcome.is_milestone || is_over) measure();

    // After waiting for it a GPU has nothing left to do, but slow steps cannot wait for that.
    const bool is_due = since_checkpoint.seconds() >= period + (outcome.has_waited ? 0 : 1);
    if (!is_over) {
      const bool stops = stop_requested();
      if (checkpoint && (is_due || stops)) {
        write_checkpoint(*checkpoint);
        since_checkpoint = {};
      }
      if (stops) throw Stopped();
    }
    progress(first < 1 ? (this->progress() - first) / (1 - first) : 1,
             whole_remark((steps_done() - first_step) / since_start.seconds()));
  }
  if (has_diverged()) return;
  const std::vector<TrainedWindow> trained = windows();
  const Tensor residuals =
      unseen_residuals(job_.gauss_newton() ? with_clamped_roots(job_.problem()) : job_.problem(),
                       trained, job_.seed());
  for (int64_t k = 0; k < residuals.size(0) && job_.gauss_newton(); ++k) {
    // Its steps leave out such points, and so never meet a loss that is not finite.
    if (!residuals[k].isnan().item<bool>()) continue;
    return diverge(
        std::format("`{}` is not finite on part of the domain", job_.problem().families[k].name));
  }
  residuals_ = residuals;
  if (!scorer_ || std::max(job_.schedule().windows.count, std::ssize(trained)) == 1) return;
  errors_by_window_ = history_.has("rel_l2_by_window")
                          ? history_.latest("rel_l2_by_window").slice(0, 0, std::ssize(trained))
                          : scorer_->errors(trained).by_window;
}

Parameters TrainingRun::learned() const {
  if (job_.problem().learned.empty()) return {};
  const TrainedWindow last = windows().back();
  return learned_values(job_.problem(), last.network, last.theta);
}

std::string TrainingRun::whole_remark(double steps_per_second) const {
  std::string text = std::format("{:.3g} steps/s, {}", steps_per_second, remark());
  for (const LearnedParameter& parameter : job_.problem().learned) {
    const std::string series = "parameters/" + parameter.name;
    if (!history_.has(series)) continue;
    text += std::format(", {} {:.4g}", parameter.name, history_.latest(series).item<double>());
  }
  if (!history_.has("rel_l2")) return text;
  auto error = history_.latest("rel_l2").item<double>();
  if (history_.has("rel_l2_by_window")) {
    error = history_.latest("rel_l2_by_window")[history_.latest("window")].item<double>();
  }
  return std::isnan(error) ? text : text + std::format(", rel-L2 {:.2e}", error);
}

void TrainingRun::measure() {
  history_.add("step", at::scalar_tensor(steps_done(), at::kLong));
  for (const auto& [name, value] : learned()) history_.add("parameters/" + name, value);
  std::optional<RunErrors> errors;
  if (scorer_) {
    errors = scorer_->errors(windows());
    history_.add("rel_l2", errors->headline);
    history_.add("rel_l2_by_score", errors->by_score);
  }
  record(errors);
  history_.add_time(seconds_);
}

TrainingSummary TrainingRun::summary() const {
  TrainingSummary summary{.diverged = has_diverged(),
                          .cause = divergence_.value_or(""),
                          .steps = steps_done(),
                          .seconds = seconds_};
  for (const auto& [name, value] : learned()) summary.parameters[name] = value;
  if (residuals_.defined()) {
    summary.residuals = by_name(names_of(job_.problem().families), residuals_);
  }
  if (scorer_ && !has_diverged()) {
    summary.rel_l2 = history_.latest("rel_l2").item<double>();
    summary.rel_l2_averaged = history_.latest("rel_l2_averaged").item<double>();
    summary.rel_l2_by_score =
        by_name(names_of(job_.problem().scores), history_.latest("rel_l2_by_score"));
    if (errors_by_window_.defined()) summary.rel_l2_by_window = read_back(errors_by_window_);
    summary.reference_error = reference_error_;
  }
  complete(summary);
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
  history_.write(saved);
  saved.write("state", state());
  saved.write("timing/seconds", seconds_);
  saved.commit();
}

void TrainingRun::write(const Path& path) const {
  const TrainingSummary ended = summary();
  ResultWriter result(path, provenance("training"));
  result.set_attribute("status", ended.status());
  if (ended.diverged) result.set_attribute("cause", ended.cause);
  result.set_attribute("seed", job_.seed());
  result.set_attribute("parameter_hash", ended.parameter_hash);
  if (ended.reference_error) result.set_attribute("reference_error", *ended.reference_error);
  result.write("steps", ended.steps);
  if (ended.rel_l2) result.write("rel_l2", *ended.rel_l2);
  if (ended.rel_l2_averaged) result.write("rel_l2_averaged", *ended.rel_l2_averaged);
  result.write("family_names", names_of(job_.problem().families));
  result.write("score_names", names_of(job_.problem().scores));
  if (residuals_.defined()) result.write("residuals", residuals_);
  for (const auto& [name, value] : learned()) result.write("parameters/" + name, value);

  for (const auto& [name, count] : ended.gates.as<Value::Table>()) {
    result.write("gates/" + name, count.as<int64_t>());
  }
  write_own(result);

  history_.write(result);
  result.write("state", final_state());
  result.write("timing/seconds", seconds_);
  result.write("timing/ms_per_step", ended.ms_per_step);
  result.commit();
}

}  // namespace residua
