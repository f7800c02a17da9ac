#include "pinn/gauss_newton/trainer.hpp"

#include <algorithm>
#include <format>

#include "core/device.hpp"
#include "pinn/gauss_newton/starting_networks.hpp"

namespace residua {
namespace {

/// The most work, and share of the budget, that one contender's trial should take.
constexpr double trial_work = 2;
constexpr double trial_share = 0.1;
/// In fewer steps than this a trial says nothing.
constexpr double trial_steps = 80;

}  // namespace

GaussNewtonTrainer::GaussNewtonTrainer(const Problem& problem, const GaussNewtonRecipe& recipe,
                                       at::Device device)
    : recipe_(recipe), budget_(recipe) {
  const FlushDenormals flush;
  std::vector<NetworkFamily> families = recipe.start
                                            ? std::vector{recipe.start->family}
                                            : NetworkFamily::candidates(problem, recipe.model);
  const NetworkFamily& last = families.back();
  if (trial_steps * budget_.cost(last.size(last.first_width())) > trial_share) {
    families.erase(families.begin(), families.end() - 1);
  }
  for (NetworkFamily& family : families) {
    contenders_.push_back(
        std::make_unique<Contender>(problem, recipe, std::move(family), budget_, device));
  }
  is_racing_ = contenders_.size() > 1;
}

bool GaussNewtonTrainer::has_had_its_trial(const Contender& contender) const {
  return contender.is_finished() ||
         (contender.is_between_visits() &&
          (contender.sweeps_begun() > 1 || contender.work() >= trial_work ||
           budget_.used() - turn_began_ >= trial_share));
}

std::size_t GaussNewtonTrainer::leading() const {
  if (!is_racing_ || turn_ == 0) return turn_;
  const Contender& shallow = *contenders_.front();
  const Contender& deep = *contenders_.back();
  // A deep network gains more from further work, so a shallow one must be clearly ahead.
  if (shallow.is_marching() != deep.is_marching()) return shallow.is_marching() ? 1 : 0;
  if (shallow.is_marching()) {
    const auto pace = [](const Contender& contender) {
      const std::vector<TrainedWindow> windows = contender.windows();
      return (windows.back().end - windows.front().start) / contender.work();
    };
    return pace(shallow) > 3 * pace(deep) ? 0 : 1;
  }
  const auto handicap = [](const Contender& contender) {
    return contender.residual() * contender.work() * contender.work();
  };
  return 3 * handicap(shallow) < handicap(deep) ? 0 : 1;
}

WindowFit::Report GaussNewtonTrainer::step(const std::function<double()>& seconds) {
  const FlushDenormals flush;
  Contender& contender = *contenders_[turn_];
  const int64_t size = contender.size();
  WindowFit::Report report;
  {
    const Workspace::Use reuse(workspace_);
    report = contender.step();
  }
  const double stepped = seconds();
  budget_.spend(size, stepped);
  const double estimated = contender.estimate().work();
  contender.advance();
  if (contender.estimate().work() > estimated) estimate_seconds_ += seconds() - stepped;
  if (contender.size() != size) workspace_ = Workspace();  // Frees what no longer fits.

  if (!is_racing_ || !has_had_its_trial(contender)) return report;
  const double used = budget_.used();
  if (contender.is_finished()) {
    is_racing_ = false;
  } else if (turn_ == 0) {
    contenders_[++turn_]->postpone(used);
    turn_began_ = used;
  } else {
    turn_ = leading();
    is_racing_ = false;
    contenders_[turn_]->compare_with(*contenders_[1 - turn_]);
    if (turn_ == 0) contenders_[0]->postpone(used - turn_began_);
  }
  return report;
}

std::string GaussNewtonTrainer::ending() const {
  const ErrorEstimate& estimate = current().estimate();
  if (estimate.training_error() <= estimate.goal()) {
    return estimate.noise_error() > recipe_.tolerance ? "noise" : "tolerance";
  }
  if (budget_.used() < 1) return "stall";
  return budget_.is_given() ? "budget" : "work";
}

double GaussNewtonTrainer::progress() const {
  if (is_finished()) return 1;
  if (!recipe_.steps) return std::min(budget_.used(), 1.0);
  // Steps grow dearer with the networks, about threefold until the last pass has begun.
  const double growth = current().is_in_last_pass() || recipe_.model ? 1 : 3;
  const double left = growth * (*recipe_.steps - steps_done()) * budget_.work(current().size());
  return budget_.work_done() / (budget_.work_done() + left);
}

State GaussNewtonTrainer::state() const {
  State state;
  state.put("budget", budget_.state());
  state.put("turn", static_cast<int64_t>(turn_));
  state.put("is_racing", int64_t{is_racing_});
  put_number(state, "turn_began", turn_began_);
  for (std::size_t k = 0; k < contenders_.size(); ++k) {
    if (is_racing_ || k == turn_)
      state.put(std::format("contenders/{}", k), contenders_[k]->state());
  }
  return state;
}

void GaussNewtonTrainer::restore(const State& state) {
  const FlushDenormals flush;
  budget_.restore(state.part("budget"));
  turn_ = state.count("turn");
  is_racing_ = state.count("is_racing") != 0;
  turn_began_ = number_in(state, "turn_began");
  for (std::size_t k = 0; k < contenders_.size(); ++k) {
    if (is_racing_ || k == turn_)
      contenders_[k]->restore(state.part(std::format("contenders/{}", k)));
  }
}

}  // namespace residua
