#include "jobs/training/training_run.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/stop.hpp"
#include "equation/roots.hpp"
#include "jobs/training/fitted_observations.hpp"
#include "jobs/training/run_verdict.hpp"
#include "jobs/training/unseen_residuals.hpp"

namespace residua {

TrainingRun::TrainingRun(const TrainingJob& job, const TrainingOptions& options)
    : job_(job), options_(options) {
  if (options.reference) scorer_.emplace(job, *options.reference);
}

TrainingResult TrainingRun::run() {
  const Team::Use sharing(options_.team);
  if (const std::optional<TrainingSnapshot>& start = options_.start) {
    restore(start->state, start->is_checkpoint);
    history_ = start->history;
    seconds_ = start->seconds;
  }
  take_steps();
  if (!has_diverged()) measure_unseen();
  return {
      .settings = job_.settings(),
      .device = device(),
      .summary = summary(),
      .family_names = names_of(job_.problem().families),
      .score_names = names_of(job_.problem().scores),
      .history = history_,
      .state = final_state(),
      .method_record = method_record(),
      .observations = has_diverged() ? State() : fitted_observations(job_.problem(), windows())};
}

void TrainingRun::take_steps() {
  const double period = options_.checkpoint_seconds.value_or(job_.checkpoint_seconds());
  const int64_t first_step = steps_done();
  const double first = progress();
  const Stopwatch since_start;
  Stopwatch since_checkpoint;
  while (!is_finished() && !has_diverged()) {
    const Stopwatch clock;
    const auto seconds = [&] {
      return summed(options_.team.rank() == 0 ? seconds_ + clock.seconds() : 0);
    };
    const StepOutcome outcome = step(seconds);
    seconds_ = seconds();
    const bool is_over = is_finished() || has_diverged();
    if (outcome.is_milestone || is_over) measure();

    // A checkpoint stalls a busy GPU, so it waits up to a second for a step that left it idle.
    const bool is_due = since_checkpoint.seconds() >= period + (outcome.has_waited ? 0 : 1);
    if (!is_over) {
      const bool stops = summed(options_.should_stop() ? 1 : 0) > 0;
      if (options_.save_checkpoint && (is_due || stops)) {
        options_.save_checkpoint(
            {.state = state(), .history = history_, .seconds = seconds_, .is_checkpoint = true});
        since_checkpoint = {};
      }
      if (stops) throw Stopped();
    }
    options_.progress(first < 1 ? (progress() - first) / (1 - first) : 1,
                      whole_remark((steps_done() - first_step) / since_start.seconds()));
  }
}

double TrainingRun::summed(double number) const {
  if (options_.team.size() == 1) return number;
  const Tensor sum = at::scalar_tensor(number, at::kDouble);
  options_.team.sum(sum);
  return sum.item<double>();
}

void TrainingRun::require_agreement() const {
  const Team& team = options_.team;
  if (team.size() == 1) return;
  const Tensor own = windows().back().theta.to(at::kCPU, at::kDouble).nan_to_num(0, 0, 0).sum();
  const Tensor all = team.joined(own.view(1), team.size());
  if (all.equal(all[0].expand_as(all))) return;
  throw std::runtime_error(
      "the ranks' networks have drifted apart, so their hardware rounds differently\n"
      "  fix: run on nodes and GPUs of one kind; the same command carries on from the checkpoint");
}

void TrainingRun::measure_unseen() {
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
  require_agreement();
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
    summary.reference_error = options_.reference->estimated_error;
  }
  complete(summary);
  if (has_diverged()) {
    add_divergence_verdict(job_, summary);
    return summary;
  }
  const Stopwatch clock;
  add_verdict(job_.problem(), windows(), assessment(), summary);
  summary.estimate_seconds += clock.seconds();
  return summary;
}

}  // namespace residua
