#pragma once

#include "core/state.hpp"
#include "pinn/gauss_newton/recipe.hpp"

namespace residua {

inline void put_number(State& state, const std::string& name, double number) {
  state.put(name, at::scalar_tensor(number, at::kDouble));
}
inline double number_in(const State& state, const std::string& name) {
  return state.at(name).item<double>();
}

/// Work is counted in the seconds that one core of a recent server would take, so that it follows
/// no clock. A run without a budget ends after this much.
inline constexpr double work_cap = 300;

/// How much of its steps, its seconds or the cap a run has used, and what further steps would cost.
/// Shares run from 0 to 1.
class Budget {
 public:
  explicit Budget(const GaussNewtonRecipe& recipe)
      : steps_allowed_(recipe.steps), seconds_allowed_(recipe.seconds) {}

  bool is_given() const { return steps_allowed_ || seconds_allowed_; }
  int64_t steps() const { return steps_; }
  double work_done() const { return work_; }
  double used() const;
  /// The work of one step on a network of P parameters, and the share that it takes.
  double work(int64_t parameters) const;
  double cost(int64_t parameters) const;
  /// Whether a network may grow so large. Steps may be long, but not all of many.
  bool allows(int64_t parameters) const;
  /// The rows of a step: a few for each parameter, or for a large network as many as are
  /// affordable.
  int64_t rows(int64_t parameters) const;
  /// The memory that a step holds.
  double bytes(int64_t parameters) const;

  /// Counts a step, after which the run has taken `seconds`.
  void spend(int64_t parameters, double seconds);

  State state() const;
  void restore(const State& state);

 private:
  std::optional<int64_t> steps_allowed_;
  std::optional<double> seconds_allowed_;
  int64_t steps_ = 0;
  double work_ = 0;
  double seconds_ = 0;
};

}  // namespace residua
