#pragma once

#include "solvers/reference/refinement.hpp"

namespace residua {

/// Fourier collocation in space, and `integrate` in time, in one process. A size counts the cells
/// across the domain.
class SpectralSolver {
 public:
  /// Needs a live Runtime. Throws SolveFailure.
  SampledSolution solve_once(int64_t modes, const StepControl& control,
                             const Progress& progress) const;
  /// `solve_once` under `refine`.
  ConvergedSolution solve(const ReferenceSettings& settings, const Progress& progress) const;

  /// The fewest that have points in all of the problem's narrow data.
  int64_t least_modes() const { return least_modes_; }

  // All throw NotCovered for any other problem.

  /// A problem's own equations, without dealiasing. They are explicit in their highest time
  /// derivatives, and each axis of space is periodic or allows an odd periodic extension.
  static SpectralSolver fourier(const Problem& problem);
  /// An IncompressibleFlow in a periodic box, as a VorticitySystem.
  static SpectralSolver vorticity(const Problem& problem);
  /// A PeriodicForm whose constraints leave a field's constant free. Its mean is then zero.
  static SpectralSolver constrained(const Problem& problem);

 private:
  using Solve = std::function<SampledSolution(int64_t, const StepControl&, const Progress&)>;
  SpectralSolver(const GridOutputs& outputs, Solve once);

  Solve once_;
  int64_t least_modes_ = 1;
};

}  // namespace residua
