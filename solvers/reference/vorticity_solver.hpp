#pragma once

#include "solvers/reference/fourier_solver.hpp"
#include "solvers/reference/incompressible_flow.hpp"

namespace residua {

/// Solves an IncompressibleFlow in a periodic box for its vorticity and its mean velocity, by
/// Fourier collocation with the 2/3 rule in space and `integrate` in time. The pressure has a mean
/// of zero at each time.
class VorticitySolver {
 public:
  /// Throws NotCovered for any other problem.
  explicit VorticitySolver(Problem problem);

  /// One solve, with `modes` cells across the domain. Needs a live Runtime. Throws SolveFailure.
  SampledSolution solve_once(int64_t modes, const StepControl& control,
                             const Progress& progress) const;

  /// `solve_once` under `refine_modes`.
  ConvergedSolution solve(const FourierSettings& settings, const Progress& progress) const;

 private:
  Problem problem_;
  IncompressibleFlow flow_;
  Program start_;    ///< Both components of the velocity. Names no derivatives.
  Program outputs_;  ///< The fields, then the scores.
};

}  // namespace residua
