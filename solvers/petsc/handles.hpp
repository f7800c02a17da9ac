#pragma once

#include <petscsys.h>

#include <exception>
#include <format>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>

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

inline void check(PetscErrorCode code,
                  std::source_location where = std::source_location::current()) {
  if (code) throw PetscFailure(code, where);
}

/// The one owner of a PETSc object. Destruction is collective and must precede PetscFinalize.
template <class Raw, PetscErrorCode (*destroy)(Raw*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  ~Owned() { PetscCallAbort(PETSC_COMM_SELF, destroy(&raw_)); }

  Raw get() const { return raw_; }

  /// An emptied slot for a Create call to fill.
  Raw* put() {
    check(destroy(&raw_));
    return &raw_;
  }

 private:
  Raw raw_ = nullptr;
};

/// Carries an exception from a callback across PETSc's C frames, which it must not unwind.
class CallbackGuard {
 public:
  /// Runs a callback's body and returns the code for PETSc.
  template <class Body>
  PetscErrorCode run(Body body) noexcept {
    try {
      body();
      return PETSC_SUCCESS;
    } catch (...) {
      thrown_ = std::current_exception();
      return PETSC_ERR_USER;
    }
  }

  /// Throws what a callback has thrown, if any has.
  void rethrow() {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

 private:
  std::exception_ptr thrown_;
};

}  // namespace residua
