#pragma once

#include <vector>

#include "core/progress.hpp"
#include "equation/problem.hpp"
#include "solvers/reference/evolution.hpp"
#include "solvers/reference/imex.hpp"

namespace residua {

/// A solution on the problem's grid. Each tensor has that grid's shape.
struct SampledSolution {
  std::vector<Tensor> fields{};
  std::vector<Tensor> scores{};
};

struct FourierSettings {
  int64_t modes = 256;      ///< Cells across the domain, per axis, in the finer of the first pair.
  int refinements = 5;      ///< How often `modes` may be doubled.
  double tolerance = 1e-5;  ///< The largest estimated error that is accepted.
  int64_t max_steps = 100'000;
};

struct ConvergedSolution {
  SampledSolution solution{};
  /// The relative L2 distance to the solution at half the resolution: that of the stacked fields or
  /// of the stacked scores, whichever is larger.
  double estimated_error = 0;
};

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

  /// Refines space and time together until two solves in a row agree, and returns the finer.
  /// Throws SolveFailure if none do.
  ConvergedSolution solve(const FourierSettings& settings, const Progress& progress) const;

 private:
  Problem problem_;
  Evolution evolution_;
  Program outputs_;  ///< The fields, then the scores.
};

}  // namespace residua
