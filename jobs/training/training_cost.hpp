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

/// One pass of the network, over the points that some families share.
struct PassShape {
  std::size_t first_family = 0;
  int channels = 1;
};

/// Those of a problem whose derivatives are trainable. They take too long to find for every task.
std::vector<PassShape> pass_shapes(const Problem& problem);

/// `settings` are the run's, resolved.
StepCosts step_costs(const Problem& problem, const std::vector<PassShape>& shapes,
                     const Recipe& recipe, const Value& settings);

/// The nodes of a condition's sides, on a grid of at least `least` nodes along each axis.
double condition_nodes(const Problem& problem, const Family& family, int64_t least);

/// The nodes of the reference's grid.
double reference_nodes(const Problem& problem);

}  // namespace residua
