#include "pinn/gauss_newton/budget.hpp"

#include <algorithm>

namespace residua {
namespace {

constexpr int64_t rows_per_parameter = 2;
/// A step then holds 0.5 GB.
constexpr int64_t most_parameters = 4500;

/// The Gram matrix, its factor, some fifteen passes over the rows, and small operations.
double step_work(double parameters, double rows) {
  const double side = std::min(parameters, rows);
  return side * parameters * rows / 90e9 + side * side * side / 150e9 + 5e-9 * parameters * rows +
         2e-3;
}

}  // namespace

double Budget::used() const {
  if (steps_allowed_) return static_cast<double>(steps_) / *steps_allowed_;
  return seconds_allowed_ ? seconds_ / *seconds_allowed_ : work_ / work_cap;
}

double Budget::cost(int64_t parameters) const {
  if (steps_allowed_) return 1.0 / *steps_allowed_;
  if (!seconds_allowed_) return work(parameters) / work_cap;
  return work(parameters) * (seconds_ + 0.1) / (work_ + 0.1) / *seconds_allowed_;
}

bool Budget::allows(int64_t parameters) const {
  return parameters <= most_parameters &&
         step_work(parameters, rows_per_parameter * parameters) * steps_allowed_.value_or(1) <=
             work_cap;
}

int64_t Budget::rows(int64_t parameters) const {
  constexpr int64_t fewest = 1024;
  constexpr double fewest_steps = 150;
  const double affordable = steps_allowed_ ? work_cap / *steps_allowed_
                                           : seconds_allowed_.value_or(work_cap) / fewest_steps;
  int64_t rows = rows_per_parameter * std::min(parameters, most_parameters);
  while (rows > fewest && step_work(parameters, rows) > affordable) rows = rows * 9 / 10;
  return rows;
}

double Budget::work(int64_t parameters) const { return step_work(parameters, rows(parameters)); }

double Budget::bytes(int64_t parameters) const {
  const auto m = static_cast<double>(rows(parameters));
  const double side = std::min<double>(parameters, m);
  // The Jacobian is a matrix only if it is not far wider than it is high.
  return 8 * (side * side + m * std::min<double>(parameters, 4 * m) + 16.0 * parameters);
}

void Budget::spend(int64_t parameters, double seconds) {
  ++steps_;
  work_ += work(parameters);
  if (seconds_allowed_) seconds_ = seconds;
}

State Budget::state() const {
  State state;
  state.put("steps", steps_);
  put_number(state, "work", work_);
  put_number(state, "seconds", seconds_);
  return state;
}

void Budget::restore(const State& state) {
  steps_ = state.count("steps");
  work_ = number_in(state, "work");
  seconds_ = number_in(state, "seconds");
}

}  // namespace residua
