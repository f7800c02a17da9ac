#pragma once
// PETSc is not thread-safe as it is usually built: its objects share a communicator's counters, the
// options, the registry of types and the log. Threads that rank cases therefore take turns in it.

namespace residua {

/// While one lives, no other thread is in PETSc. Locks may nest. Throws std::logic_error without a
/// Runtime.
class PetscLock {
 public:
  PetscLock();
  PetscLock(const PetscLock&) = delete;
  PetscLock& operator=(const PetscLock&) = delete;
  ~PetscLock();
};

/// Lets other threads into PETSc while one lives, inside the scope of a PetscLock: in a shell's
/// callback, or around any long stretch of arithmetic.
///
/// Meanwhile this thread may call only the numerical kernels of sequential objects that are its
/// own and already set up, such as MatMult, MatSolve, MatLUFactorNumeric and VecGetArray. They
/// share nothing but a count of flops, which no result uses. Where they would also share a call
/// stack or a log, in a debugging build or under -log_view, the lock is kept.
class PetscUnlock {
 public:
  PetscUnlock();
  PetscUnlock(const PetscUnlock&) = delete;
  PetscUnlock& operator=(const PetscUnlock&) = delete;
  ~PetscUnlock();

 private:
  int released_ = 0;  // How many nested locks this gave up.
};

}  // namespace residua
