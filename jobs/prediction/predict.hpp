#pragma once

#include "jobs/prediction/continuous_solution.hpp"
#include "jobs/prediction/quantities.hpp"

namespace residua {

struct PredictionCounts {
  int64_t points = 0;
  int64_t outside_shape = 0;  ///< Those whose values are NaN.
  int64_t extrapolated = 0;   ///< Those of the others that lie beyond the solution's axes.
};

/// Quantities on the grid, or at the scattered points, of `locations`, with NaN outside a shape.
/// Adds to `counts`, if given. Throws InputError.
GridSolution predict(const ContinuousSolution& solution, const std::vector<Quantity>& quantities,
                     const GridSolution& locations, PredictionCounts* counts = nullptr);

}  // namespace residua
