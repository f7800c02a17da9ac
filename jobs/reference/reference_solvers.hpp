#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "core/settings.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

/// A solver that has taken on one problem, with its settings.
struct PosedSolver {
  /// Needs a live Runtime. Throws SolveFailure, also once it would take over `seconds`.
  std::function<ConvergedSolution(MPI_Comm comm, double seconds, const Progress& progress)> solve{};
  double cost = 0;  ///< Rough seconds on one core.
};

/// One value of `reference.solver`.
struct ReferenceSolver {
  std::string name{};
  /// Raise it when a change alters the solver's numbers, so that no cached solution is used again.
  int revision = 2;
  /// The keys of [reference] that `pose` reads.
  std::vector<std::string> keys{};
  /// Throws NotCovered before it reads any setting, or InputError.
  PosedSolver (*pose)(const Problem& problem, const Settings& reference) = nullptr;
  /// Whether it spreads over its communicator. If not, it must be given a single rank.
  bool uses_ranks = false;
  /// Whether the domain must be a plain box, with each condition on whole sides.
  bool needs_box = true;
};

/// In the order in which `auto` tries them.
const std::vector<ReferenceSolver>& reference_solvers();

}  // namespace residua
