#pragma once

#include <petscdmda.h>
#include <petscsnes.h>

#include <optional>

#include "core/error.hpp"
#include "solvers/petsc/handles.hpp"
#include "solvers/reference/cavity/stream_scheme.hpp"

namespace residua {

/// Newton's method with GMRES for a StreamScheme, spread over a communicator by a DMDA. Unless
/// PETSc's options choose otherwise, the preconditioner is a sparse LU factorisation. Needs a live
/// Runtime. Every call is collective, and every rank passes and receives whole states.
class StreamNewton {
 public:
  /// How near a guess is to its solution. From a near one, a factorisation serves several steps.
  enum class Guess { near, far };

  StreamNewton(MPI_Comm comm, const StreamScheme& scheme);
  StreamNewton(const StreamNewton&) = delete;
  StreamNewton& operator=(const StreamNewton&) = delete;

  /// The solution with `share` of the inertia, if the iteration converges.
  std::optional<Tensor> solve(const Tensor& guess, Guess distance, double share);

  /// How the last solve ended, without a remedy.
  Stop last_stop() const;

 private:
  void set_jacobian();
  void set_method();
  /// The part of a whole state that this rank owns.
  Tensor own_part(const Tensor& state) const;
  void evaluate(Vec state, Vec residual) const;

  MPI_Comm comm_;
  const StreamScheme& scheme_;
  double share_ = 1;
  CallbackGuard guard_;
  DMDALocalInfo part_{};
  Owned<DM, DMDestroy> grid_;
  Owned<Vec, VecDestroy> state_;
  Owned<Vec, VecDestroy> with_ghosts_;
  Owned<Mat, MatDestroy> jacobian_;
  Owned<MatFDColoring, MatFDColoringDestroy> colours_;
  Owned<SNES, SNESDestroy> newton_;
};

}  // namespace residua
