#pragma once

#include <petscksp.h>

#include <exception>
#include <format>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>

#include "solvers/petsc/lock.hpp"

namespace residua {

/// A PETSc call that returned an error.
class PetscFailure : public std::runtime_error {
 public:
  PetscFailure(PetscErrorCode code, const std::source_location& where)
      : runtime_error(message(code, where)), code_(code) {}

  PetscErrorCode code() const { return code_; }

 private:
  static std::string message(PetscErrorCode code, const std::source_location& where) {
    const char* general = nullptr;
    const char* specific = nullptr;
    if (PetscErrorMessage(code, &general, &specific) != PETSC_SUCCESS) general = nullptr;
    const std::string file = where.file_name();
    return std::format("PETSc failed at {}:{}: {}. {}", file.substr(file.rfind('/') + 1),
                       where.line(), general ? general : "unknown error", specific ? specific : "");
  }

  PetscErrorCode code_;
};

/// What a callback has thrown, on its way across PETSc's C frames, which it must not unwind.
inline thread_local std::exception_ptr thrown_in_callback;

/// Runs a callback's body and returns the code for PETSc. `check` throws what the body threw.
template <class Body>
PetscErrorCode guarded(const Body& body) noexcept {
  try {
    body();
    return PETSC_SUCCESS;
  } catch (...) {
    thrown_in_callback = std::current_exception();
    return PETSC_ERR_USER;
  }
}

inline void check(PetscErrorCode code,
                  std::source_location where = std::source_location::current()) {
  if (!code) return;
  if (thrown_in_callback) std::rethrow_exception(std::exchange(thrown_in_callback, nullptr));
  throw PetscFailure(code, where);
}

/// The one owner of a PETSc object. Destruction is collective, takes the PetscLock, and must
/// precede PetscFinalize.
template <class Raw, PetscErrorCode (*destroy)(Raw*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): the lock throws only without a Runtime.
  ~Owned() {
    if (!raw_) return;
    const PetscLock lock;
    PetscCallAbort(PETSC_COMM_SELF, destroy(&raw_));
  }

  Raw get() const { return raw_; }

  /// An emptied slot for a Create call to fill.
  Raw* put() {
    check(destroy(&raw_));
    return &raw_;
  }

 private:
  Raw raw_ = nullptr;
};

using Vector = Owned<Vec, VecDestroy>;
using Matrix = Owned<Mat, MatDestroy>;

}  // namespace residua
