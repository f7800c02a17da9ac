#pragma once

#include "pinn/recipe.hpp"

namespace residua {

/// Rough seconds on one core of a recent server, for a run with an optimizer.
struct StepCosts {
  double native = 0;
  /// What the method adds to each step that it takes.
  double method = 0;
  /// Scoring the whole run once, with its averaged parameters.
  double score = 0;
};

/// `settings` are the run's, resolved.
StepCosts step_costs(const Problem& problem, const Recipe& recipe, const Value& settings);

/// The nodes of a condition's sides, on a grid of at least `least` nodes along each axis.
double condition_nodes(const Problem& problem, const Family& family, int64_t least);

/// The nodes of the reference's grid.
double reference_nodes(const Problem& problem);

}  // namespace residua
