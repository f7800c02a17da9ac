#include "jobs/reference/shared_solve.hpp"

namespace residua {
namespace {

/// What rank zero tells the others, once, as the least of all ranks' numbers.
enum SolveOrder : int64_t { leave_solve, join_solve };

}  // namespace

SharedSolve::~SharedSolve() {
  if (!has_called_ranks_) world_.least(leave_solve);
}

bool SharedSolve::uses_ranks(const ReferenceJob& job) {
  return job.solver() && job.solver()->uses_ranks;
}

GridSolution SharedSolve::solve(const ReferenceJob& job, const Progress& progress) {
  if (!uses_ranks(job)) return job.solve(progress);
  has_called_ranks_ = true;
  world_.least(join_solve);
  return job.solve_on(MPI_COMM_WORLD, progress);
}

void SharedSolve::join(const Ranks& world, const std::function<ReferenceJob()>& read_job) {
  if (world.least(join_solve) == leave_solve) return;
  try {
    read_job().solve_on(MPI_COMM_WORLD, ignore_progress);
  } catch (const SolveFailure&) {  // NOLINT(bugprone-empty-catch)
    // Rank zero has the same failure, and reports it.
  }
}

}  // namespace residua
