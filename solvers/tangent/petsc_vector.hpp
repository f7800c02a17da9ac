#pragma once

#include <petscvec.h>

#include <span>

#include "solvers/petsc/handles.hpp"

namespace residua {

/// A sequential vector over memory that outlives it. Needs a PetscLock.
inline Owned<Vec, VecDestroy> vector_over(std::span<const double> values) {
  Owned<Vec, VecDestroy> vector;
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(values.size()),
                              values.data(), vector.put()));
  return vector;
}

}  // namespace residua
