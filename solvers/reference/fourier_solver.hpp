#pragma once

#include <functional>
#include <vector>

#include "core/progress.hpp"
#include "equation/problem.hpp"
#include "solvers/reference/evolution.hpp"
#include "solvers/reference/imex.hpp"
#include "solvers/reference/sampled_solution.hpp"

namespace residua {

struct FourierSettings {
  int64_t modes = 256;      ///< Cells across the domain, per axis, in the finer of the first pair.
  int refinements = 5;      ///< How often `modes` may be doubled.
  double tolerance = 1e-5;  ///< The largest estimated error that is accepted.
  int64_t max_steps = 100'000;
};

/// One solve of a spectral method, with `modes` cells across the domain.
using SpectralSolve = std::function<SampledSolution(int64_t modes, const StepControl& control,
                                                    const Progress& progress)>;

/// Refines space and time together until two solves in a row agree, and returns the finer. Throws
/// SolveFailure if none do.
ConvergedSolution refine_modes(const SpectralSolve& solve_once, const FourierSettings& settings,
                               const Progress& progress);

/// Solves a problem from its own equations, by Fourier collocation without dealiasing in space and
/// `integrate` in time. The equations are explicit in their highest time derivatives, and each axis
/// of space is periodic or allows an odd periodic extension.
class FourierSolver {
 public:
  /// Throws NotCovered for any other problem.
  explicit FourierSolver(Problem problem);

  /// One solve, with `modes` cells across the domain. Needs a live Runtime. Throws SolveFailure.
  SampledSolution solve_once(int64_t modes, const StepControl& control,
                             const Progress& progress) const;

  /// `solve_once` under `refine_modes`.
  ConvergedSolution solve(const FourierSettings& settings, const Progress& progress) const;

 private:
  Problem problem_;
  Evolution evolution_;
  Program outputs_;  ///< The fields, then the scores.
};

}  // namespace residua
