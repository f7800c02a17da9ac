#pragma once
// Proxies from a ladder of resolutions, for physics that solve one case at a time. The change from
// rung to rung estimates the error, along the grids and along the time steps apart.

#include <functional>
#include <optional>

#include "rank/proxies.hpp"
#include "solvers/tangent/family.hpp"
#include "solvers/tangent/levels.hpp"

namespace residua {

struct Resolution {
  /// The grid has 2^level times the task grid's cells along each axis, rounded.
  int level = 0;
  /// Over the whole duration. Zero where a ladder has no `time_order`.
  int64_t steps = 0;

  auto operator<=>(const Resolution&) const = default;
};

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
  /// Whether the inputs are so rough that `input_errors` stand for the finest grid's error too.
  bool is_limited_by_inputs = false;
  /// Whether `solve` uses its tolerance.
  bool iterates = true;
  /// Whether it chooses its own steps, which only grow in number as `Resolution::steps` does.
  bool adapts_steps = false;

  /// The task of the solution, on the task grid. An iteration may start from `start`, a task, and
  /// leave an error of `tolerance` in its norm. Throws SolveFailure, or gives NaN, if the
  /// resolution does not do; a finer one is then tried.
  std::function<Tensor(Resolution, const Tensor& start, double tolerance)> solve{};
  /// The fewest steps that are likely to be stable. Only with a `time_order`.
  std::function<int64_t(int level)> fewest_steps{};
  /// Errors of a grid that need not show in the change from the one before. It may be absent.
  std::function<std::vector<Tensor>(Resolution)> hidden_errors{};
  /// As in `Proxies`, given what `solve` gave. Either may be absent, or give no fields.
  std::function<std::vector<Tensor>(Resolution, const Tensor& task, double wanted)> input_errors{};
  std::function<std::vector<Tensor>(Resolution, const Tensor& task)> alternatives{};
  /// Roughly what a solve costs, as in `ProxyStatus`. It may be absent.
  std::function<double(int level)> work{};
  /// The state at a resolution. Absent where the task is the state.
  std::function<Tensor(Resolution)> state{};
};

/// The solver of a batch whose cases have these ladders. `tasks` is `ProxySolver::tasks`.
std::unique_ptr<ProxySolver> climb(std::vector<Ladder> ladders,
                                   std::function<Tensor(const Tensor& predictions)> tasks,
                                   const ProxyOptions& options);

}  // namespace residua
