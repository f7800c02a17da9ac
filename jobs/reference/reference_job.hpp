#pragma once

#include <string>
#include <vector>

#include "core/progress.hpp"
#include "core/settings.hpp"
#include "equation/problem.hpp"
#include "io/solution_file.hpp"
#include "jobs/reference/reference_solvers.hpp"

namespace residua {

/// The solution against which networks are scored: that of `reference.file`, or else of [exact], or
/// else of a solver. Cheap to construct and to copy.
class ReferenceJob {
 public:
  /// Reads and checks the rest of [reference]. `problem` is what `read_problem(root)` gave.
  ReferenceJob(const Problem& problem, const Settings& root);

  bool available() const { return source_ != Source::none; }
  const std::string& why_unavailable() const { return why_unavailable_; }
  /// Throws InputError with that reason.
  void require_available() const;
  /// "file", "exact", "none", or a solver's name.
  std::string source() const;
  /// Null unless the source is a solver.
  const ReferenceSolver* solver() const { return solver_; }

  /// Only what determines the solution, with the solver's revision and no paths. With `inputs()` it
  /// is the solution's identity.
  Value settings() const;
  /// `reference.file`, if any.
  std::vector<Path> inputs() const;
  /// Whether the problem names its solver or a resolution, and so asks for the work.
  bool is_prescribed() const;
  /// Rough seconds on one core.
  double cost() const;

  /// The solution with its scores, on the problem's grid or else at the file's points. A solver
  /// needs a live Runtime; a file and [exact] do not. Throws SolveFailure, or InputError for a bad
  /// file or [exact]. A solver gives up once it would take over `seconds`.
  GridSolution solve(const Progress& progress, double seconds = INFINITY) const;
  /// The same, collectively. `comm` has one rank, unless the solver `uses_ranks`.
  GridSolution solve_on(MPI_Comm comm, const Progress& progress, double seconds = INFINITY) const;

  /// A result of kind "reference".
  void write(const Path& path, const GridSolution& solution) const;
  /// What `write` wrote, bit for bit.
  GridSolution read(const Path& path) const;

 private:
  enum class Source { none, file, exact, solver };

  void choose_source(const Settings& reference);
  void choose_exact();
  void choose_solver(const Settings& reference, const std::string& name);
  void choose_members(const Settings& reference);
  GridSolution solve_members(MPI_Comm comm, const Progress& progress, double seconds) const;
  GridSolution evaluate_exact() const;
  GridSolution named(const SampledSolution& sampled) const;

  Problem problem_;  ///< `with_stated_conditions`.
  Settings root_;
  Source source_ = Source::none;
  std::string why_unavailable_;
  Path file_;
  const ReferenceSolver* solver_ = nullptr;
  PosedSolver posed_;
  /// With ranges, the problems that solvers take: one for each value on the grid.
  std::vector<ReferenceJob> members_;
  Value settings_;
};

}  // namespace residua
