#pragma once

#include <memory>

#include "solvers/tangent/two_field/system.hpp"

namespace residua {

/// Solves (I - a J(w)) x = b for a sequence of frames w, by PETSc's GMRES.
///
/// The preconditioner is the lower block triangle, applied through sparse LU factors of the two
/// diagonal blocks. It acts on the right, so the tolerances, 1e-10 relative and 1e-12 absolute,
/// concern the true residual. No PETSc option alters it. Needs a live Runtime. Any thread may make
/// one; each object serves one thread at a time.
class ImplicitStep {
 public:
  ImplicitStep(const TwoFieldSystem& system, double a);
  ~ImplicitStep();

  /// Shapes: frame, frame -> frame, all contiguous. Throws SolveFailure, naming frame `index`,
  /// after 100 iterations, at a zero pivot, or if the answer does not satisfy the equation.
  Tensor solve(const Tensor& w, const Tensor& b, int64_t index);

  /// Of the last solve.
  int64_t iterations() const;

  /// Roughly how many doubles the factors and the Krylov basis can take.
  static int64_t working_values(const UniformCells& cells);

 private:
  class Solver;
  std::unique_ptr<Solver> solver_;
};

}  // namespace residua
