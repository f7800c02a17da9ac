#pragma once
// Proxies from a ladder of resolutions, for physics that solve one case at a time. The change from
// rung to rung estimates the error, along the grids and along the time steps apart.

#include <functional>
#include <optional>

#include "rank/proxies.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

struct Resolution {
  /// The grid has 2^level times the task grid's cells along each axis, rounded.
  int level = 0;
  /// Over the whole duration. Zero where a ladder has no `time_order`.
  int64_t steps = 0;

  auto operator<=>(const Resolution&) const = default;
};

/// The task grid at a level.
BoxGrid grid_at(const BoxGrid& task, int level);

/// The levels of a grid: the coarsest with at least `fewest` cells along each axis, but at most 0,
/// and the finest with at most `most` points in all and 64 times the task grid's, but at least 0.
std::pair<int, int> levels_of(const BoxGrid& task, int64_t fewest, int64_t most);

/// One case at any resolution.
struct Ladder {
  Tensor weights{};  ///< The task quadrature.
  /// The coarsest grid must see all that the data hold: two grids that both miss something agree.
  int coarsest = 0;
  int finest = 0;
  /// The orders of convergence for smooth solutions. Zero in space where there is no grid, and in
  /// time where there are no steps to choose.
  double space_order = 0;
  double time_order = 0;
  int64_t most_steps = 0;
  /// Whether the data may well have been made by this very scheme on the task grid.
  bool may_be_exact = false;

  /// The task of the solution, on the task grid. An iteration may start from `start`, a task, and
  /// leave an error of `tolerance` in its norm. Throws SolveFailure, or gives NaN, if the
  /// resolution does not do; a finer one is then tried.
  std::function<Tensor(Resolution, const Tensor& start, double tolerance)> solve{};
  /// The fewest steps that are likely to be stable. Only with a `time_order`.
  std::function<int64_t(int level)> fewest_steps{};
  /// As in `Proxies`, given what `solve` gave. Either may be absent, or give no fields.
  std::function<std::vector<Tensor>(Resolution, const Tensor& task, double wanted)> input_errors{};
  std::function<std::vector<Tensor>(Resolution, const Tensor& task)> alternatives{};
  /// The state, given what `solve` gave. Absent where the task is the state.
  std::function<Tensor(Resolution)> state{};
};

/// The solver of a batch whose cases have these ladders. `tasks` is `ProxySolver::tasks`.
std::unique_ptr<ProxySolver> climb(std::vector<Ladder> ladders,
                                   std::function<Tensor(const Tensor& predictions)> tasks,
                                   const ProxyOptions& options);

}  // namespace residua
