#include "pinn/gauss_newton/contender.hpp"

#include <algorithm>
#include <format>

#include "pinn/gauss_newton/shocks.hpp"

namespace residua {

Contender::Contender(const Problem& problem, const GaussNewtonRecipe& recipe,
                     NetworkFamily networks, const Budget& budget, at::Device device)
    : device_(device),
      solution_{
          .problem = problem, .recipe = recipe, .networks = std::move(networks), .budget = budget},
      march_(solution_),
      sweeps_(solution_),
      visit_(march_.begin()) {}

void Contender::pose() {
  const FittedWindow& window = solution_.windows[visit_.window];
  fit_ = std::make_unique<WindowFit>(solution_.part(window.start, window.end, visit_.stage), window,
                                     visit_.window > 0 ? &window - 1 : nullptr, device_);
}

double Contender::longest_step() const {
  if (is_marching_) return 1;
  // Every step follows the noise of its own points. Ever shorter ones at the end average that out.
  const Budget& budget = solution_.budget;
  const double steps_left = (visit_.until - budget.used()) / budget.cost(size());
  const double short_steps = std::min(20.0, 0.1 * (steps_left + residuals_.size()));
  return 1 / (1 + std::max(0.0, short_steps - steps_left) / 2);
}

WindowFit::Report Contender::step() {
  if (!fit_) pose();
  const Budget& budget = solution_.budget;
  WindowFit::Report report =
      fit_->step(budget.rows(size()), longest_step(), solution_.random("step"));
  residuals_.push_back(std::isnan(report.residual) ? INFINITY : report.residual);
  work_ += budget.work(size());
  return report;
}

double Contender::recent_residual(int64_t steps_ago) const {
  const int64_t end = std::ssize(residuals_) - steps_ago;
  const int64_t count = std::clamp<int64_t>(end / 4, 1, 7);
  std::vector<double> few(residuals_.begin() + end - count, residuals_.begin() + end);
  std::ranges::nth_element(few, few.begin() + count / 2);
  return few[count / 2];
}

bool Contender::is_visit_over() const {
  // Shares that add up to the whole budget can round to more.
  if (solution_.budget.used() >= std::min(visit_.until, 1.0)) return true;
  const int64_t steps = std::ssize(residuals_);
  if (steps >= 3 && std::max(residuals_[steps - 1], residuals_[steps - 2]) <= visit_.target) {
    return true;
  }
  return visit_.patience > 0 && steps > visit_.patience + 4 &&
         1.5 * recent_residual(0) >= recent_residual(visit_.patience);
}

void Contender::advance() {
  if (!is_visit_over()) return;
  const Budget& budget = solution_.budget;
  FittedWindow& window = solution_.windows[visit_.window];
  fit_->store(window);
  window.work += residuals_.size() * budget.work(size());
  window.residual = residuals_.back() <= visit_.target ? residuals_.back() : recent_residual(0);
  fit_.reset();
  residuals_.clear();
  capture_shocks(solution_, visit_.window);

  std::optional<Visit> next = is_marching_ ? march_.next() : std::nullopt;
  is_marching_ = next.has_value();
  if (!next) next = sweeps_.next(visit_);
  if (next && !is_marching_ && next->window == 0) sharpen_shocks(solution_);
  is_finished_ = !next;
  visit_ = next.value_or(visit_);
}

std::vector<TrainedWindow> Contender::windows() const {
  std::vector<TrainedWindow> windows(solution_.windows.begin(), solution_.windows.end());
  if (fit_) windows[visit_.window].theta = fit_->theta().cpu();
  return windows;
}

State Contender::state() const {
  State state;
  for (std::size_t w = 0; w < solution_.windows.size(); ++w) {
    state.put(std::format("windows/{}", w), solution_.windows[w].state());
  }
  state.put("window_count", std::ssize(solution_.windows));
  state.put("march", march_.state());
  state.put("sweeps", sweeps_.state());
  state.put("is_marching", int64_t{is_marching_});
  state.put("is_finished", int64_t{is_finished_});
  put_number(state, "work", work_);
  state.put("visit", visit_.state());
  if (!fit_) return state;
  state.put("fit", fit_->state());
  state.put("residuals", at::tensor(residuals_));
  return state;
}

void Contender::restore(const State& state) {
  solution_.windows.clear();
  for (int64_t w = 0; w < state.count("window_count"); ++w) {
    solution_.windows.push_back(
        FittedWindow::restored(solution_.networks, state.part(std::format("windows/{}", w))));
  }
  march_.restore(state.part("march"));
  sweeps_.restore(state.part("sweeps"));
  is_marching_ = state.count("is_marching") != 0;
  is_finished_ = state.count("is_finished") != 0;
  work_ = number_in(state, "work");
  visit_ = Visit::restored(state.part("visit"));
  fit_.reset();
  residuals_.clear();
  if (!state.entries().contains("residuals")) return;
  pose();
  fit_->restore(state.part("fit"));
  residuals_ = read_back(state.at("residuals"));
}

}  // namespace residua
