#pragma once

#include <mpi.h>

#include "core/progress.hpp"
#include "equation/problem.hpp"
#include "solvers/reference/differences/scheme.hpp"
#include "solvers/reference/evolution.hpp"
#include "solvers/reference/imex.hpp"
#include "solvers/reference/sampled_solution.hpp"

namespace residua {

struct DifferenceSettings {
  static constexpr int64_t min_cells = 16;

  int64_t cells = 128;      ///< Across the domain, per axis, in the finer of the first pair.
  int refinements = 6;      ///< How often `cells` may be doubled.
  double tolerance = 1e-5;  ///< The largest estimated error that is accepted.
  int64_t max_steps = 100'000;
};

/// Defaults by the number of axes and fields, with the problem's grid on nodes where it can be.
DifferenceSettings default_difference_settings(const Problem& problem);

/// Solves a problem on a box of one or two axes from its own equations and side conditions, by
/// fourth-order differences on a uniform mesh: with Newton's method if it is steady, and else with
/// implicit steps in time.
///
/// The solves need a live Runtime, are collective, and return or throw the same on every rank.
class DifferenceSolver {
 public:
  /// Throws NotCovered for any other problem, and for one whose equations and conditions do not add
  /// up.
  explicit DifferenceSolver(Problem problem);

  /// The unknowns on the finest mesh allowed. Each takes up to four kilobytes.
  double most_unknowns(const DifferenceSettings& settings) const;
  /// Rough seconds on one core.
  double cost(const DifferenceSettings& settings) const;

  /// One solve, with at least `min_cells / 2` cells per axis. Throws SolveFailure.
  SampledSolution solve_once(int64_t cells, const StepControl& control, MPI_Comm comm,
                             const Progress& progress) const;

  /// Refines space and time together until two solves in a row agree, and returns the finer.
  /// Throws SolveFailure if none do, or if the problem leaves its solution free.
  ConvergedSolution solve(const DifferenceSettings& settings, MPI_Comm comm,
                          const Progress& progress) const;

 private:
  struct Level;
  /// `coarser`, unless null, gives a first guess, and `longest` limits the steps as for `march`.
  Level solve_level(int64_t cells, const StepControl& control, const Level* coarser,
                    const std::vector<double>& longest, MPI_Comm team,
                    const Progress& progress) const;
  double unknowns(int64_t cells) const;

  Problem problem_;
  differences::Scheme scheme_;
  Program outputs_;  ///< The fields, then the scores.
};

}  // namespace residua
