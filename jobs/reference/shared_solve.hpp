#pragma once
// A reference solved under mpirun: rank zero does the work, and the other ranks join it for the one
// solve, if its solver can use them.

#include <functional>

#include "dispatch/ranks.hpp"
#include "jobs/reference/reference_job.hpp"

namespace residua {

/// Rank zero's side. The other ranks wait until it solves or is destroyed.
class SharedSolve {
 public:
  /// `world` spans MPI_COMM_WORLD, and must outlive this object.
  explicit SharedSolve(const Ranks& world) : world_(world) {}
  SharedSolve(const SharedSolve&) = delete;
  SharedSolve& operator=(const SharedSolve&) = delete;
  ~SharedSolve();

  /// Whether `solve` would use the other ranks.
  static bool uses_ranks(const ReferenceJob& job);
  /// At most once.
  GridSolution solve(const ReferenceJob& job, const Progress& progress);

  /// The side of every other rank. It calls `read_job` only if rank zero needs its help.
  static void join(const Ranks& world, const std::function<ReferenceJob()>& read_job);

 private:
  const Ranks& world_;
  bool has_called_ranks_ = false;
};

}  // namespace residua
