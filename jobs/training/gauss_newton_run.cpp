#include "jobs/training/gauss_newton_run.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>

#include "io/digest.hpp"

namespace residua {

GaussNewtonRun::GaussNewtonRun(const TrainingJob& job, const TrainingOptions& options)
    : TrainingRun(job, options), trainer_(job.problem(), *job.gauss_newton(), options.device) {}

TrainingRun::StepOutcome GaussNewtonRun::step(const std::function<double()>& seconds) {
  const double used = trainer_.budget().used();
  report_ = trainer_.step(seconds);
  const int64_t steps = steps_done();
  if (job().score_every() > 0) {
    return {.is_milestone = steps % job().score_every() == 0, .has_waited = true};
  }
  // The error falls as a power of the work, and how long the run will be is not known.
  const bool has_doubled = steps >= 8 && std::has_single_bit(static_cast<std::uint64_t>(steps));
  const bool is_at_a_tenth = std::floor(10 * trainer_.budget().used()) > std::floor(10 * used);
  return {.is_milestone = has_doubled || is_at_a_tenth, .has_waited = true};
}

std::string GaussNewtonRun::remark() const {
  const Contender& current = trainer_.current();
  std::string text = std::format("{} weights, residual {:.1e}", current.size(), report_.residual);
  if (current.window_count() > 1) {
    text += std::format(", window {}", current.visit().window + 1);
    if (!current.is_marching()) text += std::format(" of {}", current.window_count());
  }
  return text;
}

std::vector<TrainedWindow> GaussNewtonRun::windows() const {
  std::vector<TrainedWindow> windows = trainer_.leader().windows();
  for (TrainedWindow& window : windows) window.theta = window.theta.to(device());
  return windows;
}

void GaussNewtonRun::record(const std::optional<RunErrors>& errors) {
  // A later window's initial families may be others than the problem's.
  const auto by_family = [&](const std::vector<double>& numbers) {
    std::vector<double> ordered;
    for (const Family& family : job().problem().families) {
      // A family is there once for each region.
      double sum = NAN;
      for (std::size_t k = 0; k < numbers.size(); ++k) {
        if (report_.families[k] == family.name) sum = (std::isnan(sum) ? 0 : sum) + numbers[k];
      }
      ordered.push_back(sum);
    }
    return at::tensor(ordered);
  };
  history().add("loss", report_.residual * report_.residual);
  history().add("family_losses", by_family(report_.losses));
  history().add("family_weights", by_family(report_.weights));
  if (errors) history().add("rel_l2_averaged", errors->headline);
}

void GaussNewtonRun::complete(TrainingSummary& summary) const {
  Digest digest;
  for (const TrainedWindow& window : trainer_.leader().windows()) {
    digest.add(window.theta);
    summary.window_sizes.push_back(window.theta.size(0));
  }
  summary.parameter_hash = digest.hex();
  summary.ms_per_step = 1e3 * seconds() / steps_done();
  summary.gates = gate_counts({});
  summary.ending = trainer_.ending();
  summary.estimate_seconds = trainer_.estimate_seconds();
}

State GaussNewtonRun::state() const {
  State state = trainer_.state();
  state.put("steps", steps_done());
  return state;
}

void GaussNewtonRun::restore(const State& state, bool /*is_checkpoint*/) {
  trainer_.restore(state);
}

State GaussNewtonRun::final_state() const {
  State state = describe_windows(trainer_.leader().windows());
  state.put("steps", steps_done());
  return state;
}

}  // namespace residua
