#include "solvers/petsc/lock.hpp"

#include <petsclog.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace residua {
namespace {

std::mutex turn;
/// The number of live PetscLocks on this thread, which holds `turn` unless it is zero.
thread_local int depth = 0;

bool kernels_share_state() {
#if defined(PETSC_USE_DEBUG)
  return true;
#elif defined(PETSC_USE_LOG)
  return std::ranges::any_of(PetscLogHandlers, [](const auto& slot) { return slot.handler; });
#else
  return false;
#endif
}

}  // namespace

PetscLock::PetscLock() {
  if (!PetscInitializeCalled || PetscFinalizeCalled) {
    throw std::logic_error("this solve uses PETSc, and needs a live Runtime");
  }
  if (depth++ == 0) turn.lock();
}

PetscLock::~PetscLock() {
  if (--depth == 0) turn.unlock();
}

PetscUnlock::PetscUnlock() {
  if (depth == 0 || kernels_share_state()) return;
  released_ = std::exchange(depth, 0);
  turn.unlock();
}

PetscUnlock::~PetscUnlock() {
  if (released_ == 0) return;
  turn.lock();
  depth = released_;
}

}  // namespace residua
