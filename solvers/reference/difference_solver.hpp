#pragma once

#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

/// Solves a problem on a box from its own equations and side conditions, by fourth-order
/// differences: with Newton's method if it is steady, and else with implicit steps in time. The
/// grid is cut at the planes where the equations jump, and crowds where their data are narrow. The
/// box has one or two axes, or three if it is steady and has such planes.
///
/// The solves need a live Runtime, are collective, and return or throw the same on every rank.
class DifferenceSolver {
 public:
  static constexpr int64_t min_cells = 16;

  /// Throws NotCovered for any other problem, and for one whose equations and conditions do not add
  /// up.
  explicit DifferenceSolver(const Problem& problem);

  /// By the number of axes and fields, with the problem's grid on nodes where it can be.
  ReferenceSettings default_settings() const;
  /// On a grid of so many cells. Each takes up to four kilobytes.
  double unknowns(int64_t cells) const;
  /// Rough seconds on one core.
  double cost(const ReferenceSettings& settings) const;

  /// One solve, with at least `min_cells / 2` cells per axis. Throws SolveFailure.
  SampledSolution solve_once(int64_t cells, const StepControl& control, MPI_Comm comm,
                             const Progress& progress) const;
  /// `solve_once` under `refine`.
  ConvergedSolution solve(const ReferenceSettings& settings, MPI_Comm comm,
                          const Progress& progress) const;

 private:
  struct Solved;
  /// `coarser`, unless null, gives a first guess.
  Solved solve_level(int64_t cells, const StepControl& control, const Solved* coarser,
                     MPI_Comm comm, const Progress& progress) const;
  BoxGrid grid_with(int64_t cells) const;
  int64_t least_per_piece(int64_t cells) const;
  std::size_t dimensions() const { return scheme_.unknowns.space.size(); }

  GridOutputs outputs_;
  differences::Scheme scheme_;
};

}  // namespace residua
