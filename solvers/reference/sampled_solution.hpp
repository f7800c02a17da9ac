#pragma once

#include <vector>

#include "core/error.hpp"
#include "equation/problem.hpp"
#include "equation/program.hpp"

namespace residua {

/// A solution on the problem's grid. Each tensor has that grid's shape.
struct SampledSolution {
  std::vector<Tensor> fields{};
  std::vector<Tensor> scores{};
};

struct ConvergedSolution {
  SampledSolution solution{};
  /// The `relative_distance` to the solution at half the resolution.
  double estimated_error = 0;
};

/// |a - b| / |a| over the stacked fields or over the stacked scores, whichever is larger. Zero if
/// the two are equal, and NaN if either is not finite.
double relative_distance(const SampledSolution& a, const SampledSolution& b);

/// The failure of a solver whose last two resolutions, of `finest` and half as many modes or cells,
/// lie `estimate` apart. `unit` is that word, which is also the key of [reference] to raise.
SolveFailure unconverged(const char* unit, int64_t finest, int refinements, double estimate,
                         double tolerance);

/// The times of the grid of a problem that has them.
std::vector<double> grid_times(const Problem& problem);

/// Runs `outputs`, a program of `fields_and_scores(problem)`, on the problem's grid. `values` holds
/// each of its derivatives there, in that grid's shape or flattened.
SampledSolution solution_from(const Problem& problem, const Program& outputs,
                              std::vector<Tensor> values);

}  // namespace residua
