#pragma once

#include <cmath>
#include <vector>

#include "pinn/gauss_newton/budget.hpp"
#include "pinn/gauss_newton/fitted_window.hpp"

namespace residua {

/// Some steps on one window. They end when the residual is below `target` or stalls, or else when
/// the share `until` of the budget is used.
struct Visit {
  int64_t window = 0;
  int64_t stage = 0;  ///< Of a curriculum.
  double target = 0;
  double until = 1;
  /// It stalls if the residual falls by less than a third in so many steps; with 0, never.
  int64_t patience = 0;

  State state() const;
  static Visit restored(const State& state);
};

/// The share of its largest size so far down to which a field is followed.
inline constexpr double deepest_decay = 1e-12;

/// What the march and the sweeps work on.
struct Solution {
  /// The problem over an interval of its first axis, at a stage of the curriculum. After the start,
  /// its initial families are the bare fields and derivatives that a window hands on.
  Problem part(double start, double end, int64_t stage) const;
  /// A window with the offsets and sizes of its own fields, where those are far from its scales.
  FittedWindow rescaled(FittedWindow window) const;
  FittedWindow widened(FittedWindow window, int64_t width) const;
  /// Another one after every step.
  RandomStream random(std::string_view purpose) const;

  const Problem& problem;
  const GaussNewtonRecipe& recipe;
  NetworkFamily networks;
  const Budget& budget;
  /// By field, the least size of any window, or none.
  std::map<int, double> least_sizes{};
  /// In order of time, from its start.
  std::vector<FittedWindow> windows{};
};

}  // namespace residua
