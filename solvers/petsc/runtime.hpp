#pragma once

#include <string>
#include <vector>

namespace residua {

/// MPI and PETSc, from construction to destruction. A process may have only one, ever.
///
/// MPI has MPI_THREAD_MULTIPLE, since a study's scheduler talks while PETSc computes. PETSc's world
/// is the single process, so that ranks can work on separate tasks; a solver that spreads over
/// ranks is given its communicator.
class Runtime {
 public:
  /// Whether a launcher may start several copies that know nothing of each other.
  enum class Copies { refused, allowed };

  /// `petsc_options` are words as on PETSc's command line: {"-ts_rtol", "1e-8"}. Of refused copies,
  /// the first throws InputError and the others throw FailureOnRankZero.
  explicit Runtime(const std::vector<std::string>& petsc_options = {},
                   Copies copies = Copies::refused);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// This process's number among those on its machine, and their count.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  /// The cores that this process may run on, each divided by the number of ranks that may.
  double core_share() const { return core_share_; }

 private:
  std::vector<std::string> words_;
  std::vector<char*> argv_;  // PETSc keeps this pointer.
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  double core_share_ = 1;
};

}  // namespace residua
