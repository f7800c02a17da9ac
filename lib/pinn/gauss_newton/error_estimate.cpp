#include "pinn/gauss_newton/error_estimate.hpp"

#include <algorithm>

#include "pinn/assessment/score_samples.hpp"
#include "pinn/gauss_newton/budget.hpp"
#include "pinn/gauss_newton/shocks.hpp"

namespace residua {
namespace {

/// A basis that costs fewer steps than this is no larger than the network.
constexpr double least_steps_per_estimate = 3;
/// The most by which an earlier estimate's shortfall raises the next.
constexpr double largest_shortfall = 3;
/// Two starts that differ by so many times their errors have found two solutions.
constexpr double distinct_from = 30;

}  // namespace

std::pair<Assessment, ErrorEstimate::Snapshot> ErrorEstimate::measure() const {
  const Budget& budget = solution_.budget;
  const int64_t last_stage =
      std::max<int64_t>(0, std::ssize(solution_.recipe.schedule.curriculum.values) - 1);
  std::vector<PosedWindow> posed;
  double trained = 0;
  double step = 0;
  for (const FittedWindow& window : solution_.windows) {
    posed.push_back({solution_.part(window.start, window.end, last_stage), window});
    trained += window.work;
    step += budget.work(window.theta.size(0));
  }
  const double work =
      std::max(assessment_share * trained - work_,
               std::min(least_steps_per_estimate * step, assessment_share * trained));
  Assessment found =
      assess(solution_.problem, posed, &solution_.networks, work, solution_.random("assessment"));

  found.viscous_error = viscous_error(solution_.problem, solution_.windows);

  const Tensor scores =
      sampled_scores(solution_.problem, {solution_.windows.begin(), solution_.windows.end()});
  const auto distance_from = [&](const Snapshot& other) {
    if (other.scores.numel() == 0) return 0.0;
    const Tensor distances = (scores - other.scores).square().mean(1).sqrt() / found.scales;
    return distances.nan_to_num(0, 0, 0).max().item<double>();
  };
  // Estimates that were too small for the change over the last pass are likely to stay so.
  const Snapshot now{.scores = scores, .error = found.training_error};
  // Fits with different viscosities differ by more than their errors.
  if (found.viscous_error > 0) return {found, now};
  if (const double change = distance_from(last_); change > last_.error + now.error) {
    const double shortfall = std::min(change / (last_.error + now.error), largest_shortfall);
    found.training_error = std::min(shortfall * now.error, 1.0);
  }
  if (const double apart = distance_from(rival_);
      apart > std::max(distinct_from * (rival_.error + found.training_error), 1e-2)) {
    found.disagreement = std::min(apart, 1.0);
  }
  return {found, now};
}

void ErrorEstimate::update(double residual) {
  const Budget& budget = solution_.budget;
  const double steps_per_window = static_cast<double>(budget.steps()) / solution_.windows.size();
  if (budget.is_given() && work_ == 0 &&
      assessment_share * steps_per_window < least_steps_per_estimate)
    return;
  auto [found, snapshot] = measure();
  last_ = std::move(snapshot);
  training_error_ = found.training_error;
  noise_error_ = found.noise_error;
  // The best fit moves by a part of the noise's error whenever the families' weights do. But until
  // the equations hold, a misfit may be no noise.
  lost_in_noise_ = std::min(noise_error_ / 4, found.residual < 1e-4 ? 1e-2 : 1e-4);
  if (const double ratio = found.training_error / residual; std::isnormal(ratio)) {
    error_per_residual_ = ratio;
  }
  work_ += found.work;
  kept_.emplace(solution_.budget.steps(), std::move(found));
}

Assessment ErrorEstimate::assessment() const {
  return kept_ && kept_->first == solution_.budget.steps() ? kept_->second : measure().first;
}

double ErrorEstimate::goal() const {
  return std::max(solution_.recipe.tolerance, solution_.budget.is_given() ? 0 : lost_in_noise_);
}

State ErrorEstimate::state() const {
  State state;
  state.put("last_scores", last_.scores);
  put_number(state, "last_error", last_.error);
  state.put("rival_scores", rival_.scores);
  put_number(state, "rival_error", rival_.error);
  put_number(state, "training_error", training_error_);
  put_number(state, "noise_error", noise_error_);
  put_number(state, "lost_in_noise", lost_in_noise_);
  put_number(state, "error_per_residual", error_per_residual_);
  put_number(state, "work", work_);
  return state;
}

void ErrorEstimate::restore(const State& state) {
  last_ = {.scores = state.at("last_scores").clone(), .error = number_in(state, "last_error")};
  rival_ = {.scores = state.at("rival_scores").clone(), .error = number_in(state, "rival_error")};
  training_error_ = number_in(state, "training_error");
  noise_error_ = number_in(state, "noise_error");
  lost_in_noise_ = number_in(state, "lost_in_noise");
  error_per_residual_ = number_in(state, "error_per_residual");
  work_ = number_in(state, "work");
  kept_.reset();
}

}  // namespace residua
