#include "pinn/gauss_newton/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace residua {
namespace {

/// The steps on each window: at least, and those after which a wider network would have been the
/// better buy, in a pass that others follow and in the last.
constexpr double fewest_steps = 60;
constexpr double usual_steps = 120;
constexpr double last_steps = 200;
/// A pass that would end after this share of the budget leaves no room for a larger one.
constexpr double last_pass_from = 0.4;

}  // namespace

double Sweeps::Layout::share() const { return std::reduce(shares.begin(), shares.end()); }

std::vector<double> Sweeps::importances() const {
  // A window matters less if its fields have decayed for good.
  const std::vector<FittedWindow>& windows = solution_.windows;
  std::vector<double> importances(windows.size());
  for (std::size_t w = 0; w < windows.size(); ++w) {
    for (const auto& [field, size] : windows[w].scales.sizes) {
      double past = size;
      double future = size;
      for (std::size_t other = 0; other < windows.size(); ++other) {
        double& largest = other < w ? past : future;
        largest = std::max(largest, windows[other].scales.sizes.at(field));
      }
      importances[w] = std::max(importances[w], std::min(1.0, future / past));
    }
  }
  // It matters more if waves grow after it, though they saturate, and so fall short of their rate.
  double e_foldings = 0;
  for (std::size_t w = windows.size(); w-- > 0; e_foldings += windows[w].e_foldings) {
    importances[w] *= std::min(std::exp(0.4 * e_foldings), 1e5);
  }
  return importances;
}

double Sweeps::worst_residual() const {
  const std::vector<double> importance = importances();
  double worst = 0;
  for (std::size_t w = 0; w < importance.size(); ++w) {
    worst = std::max(worst, importance[w] * solution_.windows[w].residual);
  }
  return worst;
}

Sweeps::Layout Sweeps::lay_out(double work, double steps) const {
  const Budget& budget = solution_.budget;
  const NetworkFamily& networks = solution_.networks;
  // A residual falls about as this power of the work on its window.
  constexpr double order = 1.7;
  std::vector<double> needs = importances();
  for (std::size_t w = 0; w < needs.size(); ++w) {
    const FittedWindow& window = solution_.windows[w];
    const double residual = std::clamp(needs[w] * window.residual, 1e-16, 1e3);
    // The march's work says less of that, since much of it went on other lengths.
    needs[w] = (begun_ == 1 ? std::sqrt(window.work) : window.work) * std::pow(residual, 1 / order);
  }
  const double total = std::reduce(needs.begin(), needs.end());
  Layout layout;
  for (std::size_t w = 0; w < needs.size(); ++w) {
    // No window's share is so far from the mean that one which cannot improve takes all.
    const double own = work * std::lerp(needs[w] / total, 1.0 / needs.size(), 0.1);
    const auto affords = [&](int64_t width) {
      const int64_t size = networks.size(width);
      return budget.allows(size) && steps * budget.work(size) <= own;
    };
    int64_t width = networks.width_of(solution_.windows[w]);
    while (networks.can_grow() && affords(width + 1)) ++width;
    const int64_t size = networks.size(width);
    layout.widths.push_back(width);
    layout.shares.push_back(own / budget.work(size) * budget.cost(size));
  }
  return layout;
}

bool Sweeps::has_stalled(double work_spent) const {
  // Small networks can rest on a plateau that wider ones leave.
  constexpr double least_work = 8;
  if (solution_.budget.is_given() || work_spent < least_work || residuals_.size() < 2) return false;
  // The first pass over another run's networks hardly widens them.
  if (solution_.recipe.start && residuals_.size() < 3) return false;
  // Beside a singularity the residual jumps about, so it must beat the best that it has been.
  const auto has_gained = [&](int passes, double factor) {
    return factor * residuals_.back() <
           *std::min_element(residuals_.begin(), residuals_.end() - passes);
  };
  return !has_gained(1, 2) || (residuals_.size() > 2 && !has_gained(2, 8));
}

bool Sweeps::plan() {
  const Budget& budget = solution_.budget;
  const double left = 1 - budget.used();
  double spent = 0;
  double least = 0;
  for (const FittedWindow& window : solution_.windows) {
    spent += window.work;
    least += fewest_steps * budget.work(window.theta.size(0));
  }
  ++begun_;

  const int64_t last_stage = std::ssize(solution_.recipe.schedule.curriculum.values) - 1;
  if (stage_ < last_stage) {
    layout_ = lay_out(2 * least, usual_steps);
    const double share = left / (1 + last_stage - stage_);
    // The last stage is the problem itself, so it comes even if others have too few steps to.
    stage_ = share < layout_.share() / usual_steps ? last_stage : stage_ + 1;
    until_ = budget.used() + std::min(layout_.share(), share);
    return true;
  }

  estimate_.update(worst_residual());
  residuals_.push_back(worst_residual());
  if (estimate_.training_error() <= estimate_.goal() || has_stalled(spent)) return false;
  double work = std::max(least, (residuals_.size() == 1 ? 1 : 2) * spent);
  layout_ = lay_out(work, usual_steps);
  until_ = budget.used() + layout_.share();
  if (until_ < last_pass_from) return true;

  // A budget of steps would allow any work, so the search is bounded.
  work /= 4;
  for (int k = 0; k < 32 && lay_out(1.1 * work, last_steps).share() <= left; ++k) work *= 1.1;
  layout_ = lay_out(work, last_steps);
  until_ = 1;
  return true;
}

Visit Sweeps::visit(int64_t window) {
  FittedWindow& own = solution_.windows[window];
  const double used = solution_.budget.used();
  const double shares_left = std::reduce(layout_.shares.begin() + window, layout_.shares.end());
  // By the third pass the fields' sizes are known.
  own = solution_.widened(begun_ <= 2 ? solution_.rescaled(own) : own, layout_.widths[window]);
  own.damping *= 10;  // Its new units and its new start put it off its fit.
  return {
      .window = window,
      .stage = stage_,
      .target = 0.35 * estimate_.goal() / estimate_.error_per_residual() / importances()[window],
      .until = used + (until_ - used) * layout_.shares[window] / shares_left};
}

std::optional<Visit> Sweeps::next(const Visit& last) {
  if (solution_.budget.used() >= 1) return std::nullopt;
  if (begun_ > 0 && last.window + 1 < std::ssize(solution_.windows)) return visit(last.window + 1);
  return plan() ? std::optional(visit(0)) : std::nullopt;
}

State Sweeps::state() const {
  State state;
  state.put("begun", begun_);
  state.put("stage", stage_);
  state.put("residuals", at::tensor(residuals_));
  state.put("estimate", estimate_.state());
  state.put("widths", at::tensor(layout_.widths));
  state.put("shares", at::tensor(layout_.shares));
  put_number(state, "until", until_);
  return state;
}

void Sweeps::restore(const State& state) {
  begun_ = state.count("begun");
  stage_ = state.count("stage");
  residuals_ = read_back(state.at("residuals"));
  estimate_.restore(state.part("estimate"));
  layout_ = {.widths = read_back(state.at("widths")), .shares = read_back(state.at("shares"))};
  until_ = number_in(state, "until");
}

}  // namespace residua
