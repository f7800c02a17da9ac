#pragma once

#include "solvers/discretization/volumes/compiled_law.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

/// The entropy solution of a ConservationLaw, by a VolumeScheme in one process. Beside a shock the
/// error in L2 falls only as the root of the cells' width. Its solves throw SolveFailure.
class VolumeSolver {
 public:
  /// Throws NotCovered for any other problem.
  explicit VolumeSolver(const Problem& problem);

  ReferenceSettings default_settings() const;

  /// Whether the largest step between two cells outlasts a halving of their width, on grids of a
  /// quarter and a half of `size`. Otherwise a solver of high order does better.
  bool has_jumps(const ReferenceSettings& settings, const Progress& progress) const;

  ConvergedSolution solve(const ReferenceSettings& settings, const Progress& progress) const;

 private:
  /// `steepest` gets the largest step between two cells at any time, as a share of the field's
  /// range.
  SampledSolution solve_once(int64_t cells, const StepControl& control, const Progress& progress,
                             double& steepest) const;
  BoxGrid grid_with(int64_t cells) const;

  CompiledLaw law_;
  GridOutputs outputs_;
};

}  // namespace residua
